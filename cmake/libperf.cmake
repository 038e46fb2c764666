# libperf is the tests' oracle and the benchmarks' peer. It is GPL-2.0, so nothing that is installed
# may link it. The target forge_stat_libperf exists only if its source was given.
set(FORGE_STAT_LIBPERF "" CACHE PATH "The tools folder of Linux 6.12, as scripts/lib/kernel-source prints")
if(NOT FORGE_STAT_LIBPERF OR TARGET forge_stat_libperf)
  return()
endif()

set(tools ${FORGE_STAT_LIBPERF})
if(NOT EXISTS ${tools}/lib/perf/evsel.c)
  message(FATAL_ERROR "FORGE_STAT_LIBPERF is '${tools}', which has no lib/perf/evsel.c")
endif()
string(REGEX REPLACE "^(x86_64|i.86)$" x86 arch ${CMAKE_SYSTEM_PROCESSOR})
string(REPLACE aarch64 arm64 arch ${arch})

file(GLOB sources ${tools}/lib/perf/*.c)
add_library(forge_stat_libperf STATIC EXCLUDE_FROM_ALL
            ${sources} ${tools}/lib/zalloc.c ${tools}/lib/api/fd/array.c)
# These replace our own options: its warnings are not ours, and a peer must be optimised.
set_target_properties(forge_stat_libperf PROPERTIES COMPILE_OPTIONS "-O2;-w;-fno-strict-aliasing")
target_compile_definitions(forge_stat_libperf PRIVATE _GNU_SOURCE)
target_include_directories(forge_stat_libperf SYSTEM PUBLIC ${tools}/lib/perf/include)
target_include_directories(forge_stat_libperf PRIVATE ${tools}/lib ${tools}/include
  ${tools}/arch/${arch}/include ${tools}/arch/${arch}/include/uapi ${tools}/include/uapi)
