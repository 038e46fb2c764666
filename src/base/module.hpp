#pragma once

#include <cstddef>
#include <string_view>

namespace forge_stat::inline base {

// A module is a plug-in that links a library which would slow the start of every run. Its interface
// is a struct of function pointers with a `kName`, and forge_stat_module() in CMake builds it.
// The program has its own static libstdc++, so only plain data and views may cross the boundary:
// no exceptions, and no strings or containers. Whichever side allocates something also frees it.

// The one symbol that a module exports. The version must stay first in every release.
struct ModuleEntry {
  const char* version;
  std::size_t interface_size;
  const void* interface;
};

#define FORGE_STAT_EXPORT_MODULE(interface)                                       \
  extern "C" [[gnu::visibility("default")]] const ModuleEntry forge_stat_module { \
    FORGE_STAT_VERSION, sizeof(interface), &(interface)                           \
  }

const void* load_module(std::string_view name, std::size_t interface_size,
                        std::string_view missing_library);

// Loads the module, which then stays loaded. Throws Error if it is missing or from another version,
// and one with the message `missing_library` if its library is not installed.
template <typename Interface>
const Interface& load_module(std::string_view missing_library) {
  return *static_cast<const Interface*>(
      load_module(Interface::kName, sizeof(Interface), missing_library));
}

}  // namespace forge_stat::inline base
