#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/roots.hpp"

// The names that a machine offers. Nothing here opens an event.
namespace forge_stat::events {

struct CatalogEntry {
  std::string name;  // As -e takes it.
  std::string alias;
  std::string about;
  std::string details;  // Further lines: a longer description, and the definition.
};

struct Catalog {
  std::vector<CatalogEntry> entries;
  std::string problem;  // Why some or all are missing.
};

enum class GenericKind : std::uint8_t { tool, software, hardware, cache };

Catalog generic_catalog(GenericKind kind);

// The aliases in sysfs. The uncore PMUs of one family share their entries.
Catalog pmu_catalog(const Roots& roots);

Catalog tracepoint_catalog(const Roots& roots);

enum class TableKind : std::uint8_t { events, metrics, metric_groups };

// What the vendors' tables have for the PMUs of this machine, sorted by name.
Catalog table_catalog(const Roots& roots, TableKind kind);

// libpfm4 goes by the CPU's model, so it also names events that a virtual machine hides.
Catalog pfm_catalog();

}  // namespace forge_stat::events
