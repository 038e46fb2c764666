forge_stat_test(profile LABEL unit SOURCES profile_test.cpp
                USES analysis capture fake_kernel test_machines)

# Programs that spend known amounts in known functions. A sanitizer would add work of its own.
add_executable(hot hot.cpp)
add_executable(hot_without_frame_pointers hot.cpp)
add_library(hot_plugin MODULE hot_plugin.cpp)
foreach(program hot hot_without_frame_pointers hot_plugin)
  target_compile_options(${program} PRIVATE -O1 -g -fPIC -fno-optimize-sibling-calls -fno-sanitize=all
    $<IF:$<STREQUAL:${program},hot_without_frame_pointers>,-fomit-frame-pointer,-fno-omit-frame-pointer>)
  target_link_options(${program} PRIVATE -fno-sanitize=all -Wl,--build-id=sha1,-z,now)
  target_link_libraries(${program} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${program} PROPERTIES CXX_VISIBILITY_PRESET default)
endforeach()
target_link_options(hot PRIVATE -pie)
target_link_options(hot_without_frame_pointers PRIVATE -no-pie)

add_library(crashing_libdw MODULE crashing_libdw.cpp)

if(CMAKE_CROSSCOMPILING OR FORGE_STAT_SANITIZE)
  return()
endif()
if(NOT TARGET kernel_tests)
  add_custom_target(kernel_tests)
endif()
add_dependencies(kernel_tests forge-stat hot hot_without_frame_pointers hot_plugin crashing_libdw)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
foreach(name weights symbols recordings comparing)
  add_test(NAME profile.${name}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py
                   ${PROJECT_BINARY_DIR})
  set_tests_properties(profile.${name} PROPERTIES LABELS kernel TIMEOUT 300)
endforeach()
