if(TARGET forge-stat)
  install(TARGETS forge-stat)
endif()
install(DIRECTORY ${PROJECT_SOURCE_DIR}/man/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1
        FILES_MATCHING PATTERN "*.1")
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/forge-stat)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/forge-stat)
install(FILES ${PROJECT_SOURCE_DIR}/completions/forge-stat.bash RENAME forge-stat
        DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/bash-completion/completions)
install(FILES ${PROJECT_SOURCE_DIR}/completions/_forge-stat
        DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/zsh/site-functions)
