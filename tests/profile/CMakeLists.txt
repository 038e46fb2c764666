# Programs that spend known amounts in known functions. A sanitizer would add work of its own.
add_executable(hot hot.cpp)
add_executable(hot_without_frame_pointers hot.cpp)
add_library(hot_plugin MODULE hot_plugin.cpp)
foreach(program hot hot_without_frame_pointers hot_plugin)
  target_compile_options(${program} PRIVATE -O1 -g -fPIC -fno-sanitize=all
    $<IF:$<STREQUAL:${program},hot_without_frame_pointers>,-fomit-frame-pointer,-fno-omit-frame-pointer>)
  target_link_options(${program} PRIVATE -fno-sanitize=all -Wl,--build-id=sha1,-z,now)
  target_link_libraries(${program} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(${program} PROPERTIES CXX_VISIBILITY_PRESET default)
endforeach()
target_link_options(hot PRIVATE -pie)
target_link_options(hot_without_frame_pointers PRIVATE -no-pie)
