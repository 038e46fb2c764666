# A new instrument's folder needs no mention here.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
forge_stat_layer(session SOURCES ${sources} USES analysis capture collect compare count markers metrics)
