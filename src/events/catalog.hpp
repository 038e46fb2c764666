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

// libpfm4 goes by the CPU's model, so it also names events that a virtual machine hides.
Catalog vendor_catalog();

}  // namespace forge_stat::events
