# A new analyser's folder needs no mention here.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
forge_stat_layer(analysis SOURCES ${sources} USES report symbols trace)
