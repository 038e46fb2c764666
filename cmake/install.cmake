if(TARGET forge-stat)
  install(TARGETS forge-stat)
endif()
