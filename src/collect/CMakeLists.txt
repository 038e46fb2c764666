forge_stat_layer(collect SOURCES collector.cpp ledger.cpp period.cpp programs.cpp
                 USES analysis attach)
target_link_libraries(forge_stat_collect PUBLIC forge_stat_module_loader)

# Any Clang with the BPF target will do, whichever compiler builds the rest.
find_program(FORGE_STAT_BPF_CLANG NAMES clang-19 clang clang-21 clang-20 clang-18 clang-17 clang-16
             DOC "The Clang that compiles the BPF programs, or OFF to leave them out")
find_path(FORGE_STAT_LIBBPF_INCLUDE bpf/libbpf_version.h)
find_library(FORGE_STAT_BPF_LIBRARY libbpf.so)
set(targets "")
set(libbpf_1 "")
if(FORGE_STAT_BPF_CLANG)
  execute_process(COMMAND ${FORGE_STAT_BPF_CLANG} -print-targets OUTPUT_VARIABLE targets ERROR_QUIET)
endif()
if(FORGE_STAT_LIBBPF_INCLUDE)
  file(STRINGS ${FORGE_STAT_LIBBPF_INCLUDE}/bpf/libbpf_version.h libbpf_1 REGEX "MAJOR_VERSION [1-9]")
endif()
if(NOT targets MATCHES bpfel)
  set(missing "a Clang that can target BPF")
elseif(NOT libbpf_1 OR NOT FORGE_STAT_BPF_LIBRARY)
  set(missing "libbpf 1.0 or later")
endif()
if(DEFINED missing)
  message(NOTICE "Leaving out the BPF collector, which needs ${missing}. "
                 "--sched and --syscalls will use samples.")
  target_compile_definitions(forge_stat_collect PRIVATE FORGE_STAT_BPF_NEEDS="${missing}")
  return()
endif()

set(object ${CMAKE_CURRENT_BINARY_DIR}/collector.bpf.o)
file(GLOB programs CONFIGURE_DEPENDS programs/*)
# The debugging information is what libbpf relocates the kernel's fields by.
add_custom_command(OUTPUT ${object} DEPENDS ${programs} VERBATIM
  COMMAND ${FORGE_STAT_BPF_CLANG} -target bpfel -mcpu=v3 -O2 -g -Wall
          -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -fdebug-compilation-dir=.
          -I ${PROJECT_SOURCE_DIR}/src -idirafter ${FORGE_STAT_LIBBPF_INCLUDE}
          -c ${CMAKE_CURRENT_SOURCE_DIR}/programs/collector.bpf.c -o ${object})
set_source_files_properties(module/libbpf.cpp PROPERTIES OBJECT_DEPENDS ${object}
                            COMPILE_DEFINITIONS FORGE_STAT_BPF_OBJECT="${object}")
forge_stat_module(libbpf USED_BY collect SOURCES module/libbpf.cpp
                  HEADER bpf/libbpf.h LIBRARIES bpf PACKAGE libbpf-dev)
