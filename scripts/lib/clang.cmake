# A toolchain file that picks a Clang that is new enough. Plain `clang` is too old on Debian 12.
execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/find-clang clang OUTPUT_VARIABLE CMAKE_C_COMPILER
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "clang([-0-9]*)$" "clang++\\1" CMAKE_CXX_COMPILER "${CMAKE_C_COMPILER}")
