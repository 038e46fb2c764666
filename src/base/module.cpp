#include "base/module.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"

namespace forge_stat::inline base {
namespace {

// Where the Debian package puts them, whatever prefix this was built for.
constexpr const char* kPackagedModules = "/usr/lib/forge-stat";

// In the order to try them. The first two are the installed layout and the build tree's.
std::vector<std::string> module_folders() {
  // With file capabilities or setuid, the caller could hard-link us next to a module of their own.
  const std::string bin = getauxval(AT_SECURE) == 0 ? trusted_program_folder() : "";
  if (bin.empty()) return {FORGE_STAT_INSTALLED_MODULES, kPackagedModules};
  return {bin + FORGE_STAT_MODULES_FROM_BIN, bin + "../lib/forge-stat",
          FORGE_STAT_INSTALLED_MODULES};
}

}  // namespace

const void* load_module(std::string_view name, std::size_t interface_size,
                        std::string_view missing_library) {
  std::string problem = fmt::format("{}.so is neither installed with this program nor in {}", name,
                                    quote(FORGE_STAT_INSTALLED_MODULES));
  for (const std::string& folder : module_folders()) {
    const std::string path = fmt::format("{}/{}.so", folder, name);
    if (!file_exists(path)) continue;
    void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) {
      problem = dlerror();
      // The message names the file that could not be loaded.
      if (problem.find(path) == std::string::npos) throw Error(std::string(missing_library));
      continue;
    }
    const auto* entry = static_cast<const ModuleEntry*>(dlsym(handle, "forge_stat_module"));
    if (entry != nullptr && entry->version == std::string_view(FORGE_STAT_VERSION) &&
        entry->interface_size == interface_size) {
      return entry->interface;
    }
    dlclose(handle);
    problem = quote(path) + " is from another version of forge-stat";
  }
  throw Error(
      fmt::format("cannot load the {} module: {}\nInstall forge-stat {} again, with its modules.",
                  name, problem, FORGE_STAT_VERSION));
}

}  // namespace forge_stat::inline base
