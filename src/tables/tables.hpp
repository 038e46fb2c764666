#pragma once

#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/roots.hpp"
#include "tables/mapfile.hpp"
#include "tables/table.hpp"

namespace forge_stat::tables {

// The one command that gets the tables.
inline constexpr std::string_view kHowToGetTables =
    "install the package forge-stat-tables, or run `scripts/setup tables`, or `forge-stat "
    "--import-tables PATH` with a kernel's source";

// Where --import-tables puts them, under XDG_DATA_HOME or ~/.local/share. Empty if neither is set.
std::string user_folder();

// The folders that may hold tables, in order: FORGE_STAT_TABLES alone if it is set, and otherwise
// the user's folder and the install prefix. Roots of a fixture have only their own `tables`.
std::vector<std::string> search_path(const Roots& roots);

// The table that stands for a CPU.
struct ModelTable {
  std::string root;
  MapRow row;
  Table table;
};

// The installed tables. Making this reads nothing, and what it returns lasts as long as it does.
// Every method throws Error for a damaged table.
class Tables {
 public:
  explicit Tables(Roots roots) : roots_(std::move(roots)) {}

  // See identify_cpu() for `cpus`.
  const CpuId& cpu(const CpuSet& cpus = {}) { return lookup(cpus).cpu; }

  // From the first folder that has a table for that CPU. Null if none has.
  const ModelTable* model(const CpuSet& cpus = {});

  // Why model() is null, as "CAUSE; REMEDY".
  std::string why_no_model(const CpuSet& cpus = {});

  // The entries for devices, which all have a `compat`. It may be empty.
  const Table& system();

 private:
  struct Lookup {
    CpuSet cpus;
    CpuId cpu;
    std::optional<const ModelTable*> model;
  };

  Lookup& lookup(const CpuSet& cpus);
  const ModelTable* find_model(const CpuId& cpu);

  Roots roots_;
  std::list<Lookup> lookups_;
  std::list<ModelTable> models_;
  std::optional<Table> system_;
};

}  // namespace forge_stat::tables
