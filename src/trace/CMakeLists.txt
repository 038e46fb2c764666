forge_stat_layer(trace SOURCES format.cpp orderer.cpp perf_data.cpp perf_metadata.cpp perf_records.cpp
          record.cpp record_stream.cpp sample_layout.cpp zstd_chunks.cpp USES result)

# Everything but perf.data: text, tarballs and compression.
target_sources(forge_stat_trace PRIVATE
  collect.cpp libarchive.cpp line_reader.cpp read_trace.cpp script_fields.cpp script_line.cpp
  script_pattern.cpp script_text.cpp unpacker.cpp)
target_include_directories(forge_stat_trace SYSTEM PUBLIC ${FORGE_STAT_ARCHIVE_INCLUDE})
target_link_libraries(forge_stat_trace PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(forge_stat_trace SYSTEM PRIVATE ${FORGE_STAT_ZSTD_INCLUDE})
