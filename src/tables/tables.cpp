#include "tables/tables.hpp"

#include <sys/auxv.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::tables {
namespace {

// Where the Debian package puts them, whatever prefix this was built for.
constexpr const char* kPackagedTables = "/usr/share/forge-stat/tables";

// The prefix may have been moved since it was installed.
std::string folder_beside_program() {
  const std::string bin = trusted_program_folder();
  std::array<char, PATH_MAX> plain{};
  const bool found =
      !bin.empty() && realpath((bin + FORGE_STAT_TABLES_FROM_BIN).c_str(), plain.data()) != nullptr;
  return found ? plain.data() : "";
}

}  // namespace

std::string user_folder() {
  const std::string_view data = environment_value("XDG_DATA_HOME");
  if (data.starts_with('/')) return fmt::format("{}/forge-stat/tables", data);
  const std::string_view home = environment_value("HOME");
  return home.empty() ? "" : fmt::format("{}/.local/share/forge-stat/tables", home);
}

std::vector<std::string> search_path(const Roots& roots) {
  if (!roots.tables.empty()) return {roots.tables};
  if (roots.sysfs != Roots().sysfs) return {};
  // With file capabilities or setuid, the caller must not choose which files we read.
  if (getauxval(AT_SECURE) != 0) return {FORGE_STAT_INSTALLED_TABLES, kPackagedTables};
  const std::string_view chosen = environment_value("FORGE_STAT_TABLES");
  if (!chosen.empty()) return {std::string(chosen)};
  std::vector<std::string> folders{user_folder(), folder_beside_program(),
                                   FORGE_STAT_INSTALLED_TABLES, kPackagedTables};
  std::erase(folders, "");
  return folders;
}

Tables::Lookup& Tables::lookup(const CpuSet& cpus) {
  for (Lookup& known : lookups_) {
    if (known.cpus == cpus || known.cpu.architecture == Architecture::x86) return known;
  }
  lookups_.push_back({cpus, identify_cpu(roots_, cpus)});
  return lookups_.back();
}

const ModelTable* Tables::model(const CpuSet& cpus) {
  Lookup& known = lookup(cpus);
  if (!known.model) known.model = find_model(known.cpu);
  return *known.model;
}

const ModelTable* Tables::find_model(const CpuId& cpu) {
  if (cpu.architecture == Architecture::other) return nullptr;
  for (const std::string& root : search_path(roots_)) {
    const auto row = find_row(read_mapfile(root, cpu.architecture), cpu);
    if (!row) continue;
    for (const ModelTable& known : models_) {
      if (known.root == root && known.row.folder == row->folder) return &known;
    }
    models_.push_back({root, *row, Table(root, cpu.architecture, {row->folder})});
    return &models_.back();
  }
  return nullptr;
}

std::string Tables::why_no_model(const CpuSet& cpus) {
  const CpuId& id = cpu(cpus);
  if (id.text.empty()) {
    return "this CPU's model is unknown, and only x86 and arm64 have tables; use raw codes";
  }
  if (id.architecture == Architecture::other) {
    return excerpt(id.text) + " identifies no CPU; set PERF_CPUID like GenuineIntel-6-8F-4";
  }
  const std::vector<std::string> folders = search_path(roots_);
  for (const std::string& root : folders) {
    if (!file_exists(mapfile_path(root, id.architecture))) continue;
    return fmt::format(
        "no table in {} is for this CPU, {}; run `forge-stat --import-tables PATH` with a newer "
        "kernel's source",
        quote(root), printable(id.text));
  }
  if (folders.size() == 1 && folders[0] == environment_value("FORGE_STAT_TABLES")) {
    return fmt::format("there is no {}; correct FORGE_STAT_TABLES, or unset it",
                       quote(mapfile_path(folders[0], id.architecture)));
  }
  return fmt::format("no vendor tables are installed; {}", kHowToGetTables);
}

const Table& Tables::system() {
  if (system_) return *system_;
  const Architecture architecture = cpu().architecture;
  for (const std::string& root : search_path(roots_)) {
    const std::vector<std::string> folders = system_folders(root, architecture);
    if (!folders.empty()) return system_.emplace(root, architecture, folders);
  }
  return system_.emplace("", architecture, std::vector<std::string>());
}

}  // namespace forge_stat::tables
