#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "events/pmu.hpp"
#include "tables/tables.hpp"

namespace forge_stat::events {

// Whether an entry of a table, with this `pmu` and `compat`, is for that PMU of the machine.
// Throws Error, which names `place`, for a bad `compat`.
bool entry_is_for(const Pmu& pmu, std::string_view table_pmu, std::string_view compat,
                  const tables::Place& place);

// The events of the vendors' tables, as the PMUs of this machine see them. Nothing is read before
// the first question. Every method throws Error for a damaged table.
class TableEvents {
 public:
  // An event, and the PMUs here that have it: none, if the machine lacks or hides them.
  struct Placed {
    tables::TableEvent event;
    std::vector<const Pmu*> pmus;
  };

  TableEvents(const Roots& roots, Pmus& pmus) : tables_(roots), pmus_(pmus) {}

  tables::Tables& tables() { return tables_; }

  // A table, and the PMUs here that its entries may be for.
  struct Source {
    const tables::Table* table;
    std::vector<const Pmu*> pmus;
  };
  const std::vector<Source>& sources();

  // The answer is valid until the next question.
  const std::vector<Placed>& named(std::string_view name);
  std::optional<PmuAlias> alias(const Pmu& pmu, std::string_view name);

  // This parses the whole of each table.
  std::vector<Placed> all();

  // Why there is no table for this CPU, and the remedy. Empty if there is one, or can be none.
  std::string why_missing();

  // Whether an unknown name is worth parsing all the tables, to suggest another.
  bool gives_hints = true;

 private:
  void add_source(const tables::Table& table, const Pmu* pmu);

  tables::Tables tables_;
  Pmus& pmus_;
  std::optional<std::vector<Source>> sources_;
  std::string last_name_;  // A name is asked about once for each PMU, and more than once.
  std::vector<Placed> last_answer_;
};

}  // namespace forge_stat::events
