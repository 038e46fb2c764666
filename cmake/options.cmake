option(FORGE_STAT_COMMAND "Build the forge-stat command" ${PROJECT_IS_TOP_LEVEL})
option(FORGE_STAT_INSTALL "Install what is built" ${PROJECT_IS_TOP_LEVEL})
option(FORGE_STAT_EXAMPLES "Build the examples" OFF)
option(FORGE_STAT_WERROR "Treat compiler warnings as errors" OFF)
option(FORGE_STAT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(FORGE_STAT_FUZZERS "Build the libFuzzer targets (needs Clang)" OFF)
option(FORGE_STAT_BENCHMARKS "Build the benchmarks" OFF)
option(FORGE_STAT_PCH "Use precompiled headers" OFF)

# Inside another project, BUILD_TESTING is about that project's tests.
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ${FORGE_STAT_COMMAND})
  set(FORGE_STAT_TESTS ${BUILD_TESTING})
else()
  option(FORGE_STAT_TESTS "Build forge-stat's tests" OFF)
endif()
if(FORGE_STAT_TESTS AND NOT (FORGE_STAT_COMMAND AND FORGE_STAT_INSTALL))
  message(FATAL_ERROR "forge-stat's tests need FORGE_STAT_COMMAND and FORGE_STAT_INSTALL")
endif()

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(PROJECT_IS_TOP_LEVEL)
  # -O3 gives a larger program, and every page of it that is touched adds to the start-up time.
  string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers -ffunction-sections -fdata-sections
                    -fno-math-errno -fno-semantic-interposition)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports these falsely inside std::string and std::optional.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(FORGE_STAT_WERROR)
  add_compile_options(-Werror)
endif()
if(FORGE_STAT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
  # Sanitized programs are large, and LLD links them several times as fast.
  include(CheckLinkerFlag)
  check_linker_flag(CXX -fuse-ld=lld FORGE_STAT_HAS_LLD)
  if(FORGE_STAT_HAS_LLD)
    add_link_options(-fuse-ld=lld)
  endif()
endif()
if(FORGE_STAT_FUZZERS)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
