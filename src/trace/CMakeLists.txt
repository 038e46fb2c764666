# A new folder under import/ is built without being named here, and so is its module/, if it has one.
file(GLOB sources CONFIGURE_DEPENDS *.cpp import/*.cpp import/*/*.cpp)
forge_stat_layer(trace SOURCES ${sources} USES result)

file(GLOB modules CONFIGURE_DEPENDS import/*/module)
foreach(module ${modules})
  add_subdirectory(${module})
endforeach()
