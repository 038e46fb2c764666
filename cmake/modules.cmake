# Modules are small plug-ins, each linked to a library that counting must not pay to load.
# src/base/module.hpp has the rules for writing one.

# The loader is not part of libforge_stat.a, because it knows where the command is installed.
add_library(forge_stat_module_loader STATIC ${PROJECT_SOURCE_DIR}/src/base/module.cpp)
target_link_libraries(forge_stat_module_loader PUBLIC forge_stat_base PRIVATE ${CMAKE_DL_LIBS})
file(RELATIVE_PATH modules_from_bin
     ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/forge-stat)
target_compile_definitions(forge_stat_module_loader PRIVATE
  FORGE_STAT_VERSION="${PROJECT_VERSION}"
  FORGE_STAT_MODULES_FROM_BIN="${modules_from_bin}"
  FORGE_STAT_INSTALLED_MODULES="${CMAKE_INSTALL_FULL_LIBDIR}/forge-stat")

# forge_stat_module(NAME USED_BY layer SOURCES files... HEADER header LIBRARIES names... PACKAGE name)
# builds and installs lib/forge-stat/NAME.so. Building anything that links the layer builds it too.
# PACKAGE is the Debian package to suggest when the header or a library is missing.
function(forge_stat_module name)
  cmake_parse_arguments(MODULE "" "USED_BY;HEADER;PACKAGE" "SOURCES;LIBRARIES" ${ARGN})
  target_link_libraries(forge_stat_${MODULE_USED_BY} PUBLIC forge_stat_module_loader)

  string(TOUPPER FORGE_STAT_${name}_INCLUDE include)
  find_path(${include} ${MODULE_HEADER})
  if(NOT ${include})
    message(FATAL_ERROR "${MODULE_HEADER} is missing: install ${MODULE_PACKAGE}, or run scripts/setup")
  endif()
  set(libraries "")
  foreach(library ${MODULE_LIBRARIES})
    # By its file name, because a static library cannot be linked into a module.
    string(TOUPPER FORGE_STAT_${library}_LIBRARY path)
    find_library(${path} lib${library}.so)
    if(${path})
      list(APPEND libraries ${${path}})
    elseif(CMAKE_CROSSCOMPILING)
      message(STATUS "Leaving out the ${name} module: the target has no lib${library}.so")
      return()
    else()
      message(FATAL_ERROR "lib${library}.so is missing: install ${MODULE_PACKAGE}, or run scripts/setup")
    endif()
  endforeach()

  set(target forge_stat_${name}_module)
  add_library(${target} MODULE ${MODULE_SOURCES})
  add_dependencies(forge_stat_${MODULE_USED_BY} ${target})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/forge-stat
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON INSTALL_RPATH_USE_LINK_PATH ON)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${target} SYSTEM PRIVATE ${${include}})
  target_compile_definitions(${target} PRIVATE FORGE_STAT_VERSION="${PROJECT_VERSION}")
  # Without exceptions, a module usually has no need to load the shared libstdc++.
  target_compile_options(${target} PRIVATE -fno-exceptions)
  target_link_options(${target} PRIVATE -Wl,--as-needed)
  target_link_libraries(${target} PRIVATE ${libraries})
  # Even a module that calls nothing of it should name the C library, as Debian's policy asks.
  target_link_libraries(${target} PRIVATE -Wl,--push-state,--no-as-needed,-lc,--pop-state)
  if(FORGE_STAT_FUZZERS)
    # Only a fuzzer is sure to export the coverage hooks, and other programs load modules too.
    target_compile_options(${target} PRIVATE -fno-sanitize=fuzzer-no-link)
  endif()
  if(FORGE_STAT_INSTALL)
    install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/forge-stat)
  endif()
endfunction()
