# A cross build may have neither the library nor its header.
find_library(FORGE_STAT_BABELTRACE2_LIBRARY libbabeltrace2.so)
if(CMAKE_CROSSCOMPILING AND NOT FORGE_STAT_BABELTRACE2_LIBRARY)
  message(STATUS "Leaving out the babeltrace module: the target has no libbabeltrace2.so")
  return()
endif()
forge_stat_module(babeltrace USED_BY trace SOURCES babeltrace.cpp message_writer.cpp
                  HEADER babeltrace2/babeltrace.h LIBRARIES babeltrace2 PACKAGE libbabeltrace2-dev)
