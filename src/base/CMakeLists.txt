forge_stat_layer(base
  SOURCES atomic_file.cpp cpu_set.cpp error.cpp escape.cpp file.cpp flag.cpp format.cpp
          regex.cpp shell_words.cpp text.cpp write.cpp)
target_include_directories(forge_stat_base SYSTEM PUBLIC ${FORGE_STAT_FMT_INCLUDE})
set_source_files_properties(format.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
