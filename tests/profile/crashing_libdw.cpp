// Preloaded, this makes libdw crash whenever it reads a table of lines.

#include <cstdlib>

extern "C" [[gnu::visibility("default")]] int dwarf_getsrclines() { std::abort(); }
