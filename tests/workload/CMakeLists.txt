add_executable(forge_stat_workload actions.cpp main.cpp)
set_target_properties(forge_stat_workload PROPERTIES OUTPUT_NAME workload)

# A loader or a sanitizer would add work of its own to the counts. Being position-independent keeps
# the heap away from the address that `store` writes to.
target_compile_options(forge_stat_workload PRIVATE -O1 -fno-sanitize=all)
target_link_options(forge_stat_workload PRIVATE -static-pie -pthread -fno-sanitize=all)

if(NOT CMAKE_CROSSCOMPILING)
  # Optimising would inline the functions whose calls are counted.
  add_executable(probed probed.cpp)
  target_compile_options(probed PRIVATE -O0 -fno-sanitize=all)
  target_link_options(probed PRIVATE -fno-sanitize=all)
endif()
