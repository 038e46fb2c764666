add_executable(marked marked.c)
# Unoptimised code has instructions of its own around each region.
target_compile_options(marked PRIVATE -O2)
target_link_libraries(marked PRIVATE forge_stat::forge_stat_c -pthread)
# It is also run from a copy of the build folder, in the emulated machine.
set_target_properties(marked PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
if(FORGE_STAT_SANITIZE)
  # The library needs the C++ part of the sanitizers' runtime from the program.
  set_target_properties(marked PROPERTIES LINKER_LANGUAGE CXX)
endif()
