include(CMakePackageConfigHelpers)

install(TARGETS forge_stat forge_stat_c EXPORT forge_stat INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/forge_stat TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/man/libforge_stat.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/forge-stat)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/forge-stat)

install(EXPORT forge_stat NAMESPACE forge_stat:: FILE forge_stat-targets.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/forge_stat)
configure_file(${CMAKE_CURRENT_LIST_DIR}/forge_stat-config.cmake.in forge_stat-config.cmake @ONLY)
write_basic_package_version_file(forge_stat-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/forge_stat-config.cmake
              ${PROJECT_BINARY_DIR}/forge_stat-config-version.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/forge_stat)

# Paths are relative to the file itself, so that the prefix can be moved.
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH pc_to_include
     ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(name forge_stat forge_stat_c)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

if(FORGE_STAT_COMMAND)
  install(TARGETS forge-stat)
  install(TARGETS forge_stat_shim DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/forge-stat)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/man/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1
          FILES_MATCHING PATTERN "*.1")
  install(FILES ${PROJECT_SOURCE_DIR}/src/cli/completions/forge-stat.bash RENAME forge-stat
          DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/bash-completion/completions)
  install(FILES ${PROJECT_SOURCE_DIR}/src/cli/completions/_forge-stat
          DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/zsh/site-functions)
endif()
