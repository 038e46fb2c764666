#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "result/table.hpp"

namespace forge_stat::inline result {

// The rows of a command whose counts are divided among its processes, threads or names.

// The ids of what no task's row holds. A task's name has at most 15 bytes, so none can be these.
inline constexpr std::string_view kStillAliveId = "(tasks still alive)";
inline constexpr std::string_view kLostId = "(records were lost)";
inline constexpr std::string_view kLostOrAliveId = "(lost or still alive)";
inline constexpr std::string_view kUndividedId = "(could not be divided)";

bool is_remainder(const Aggregate& aggregate);
// Whether a name that has no row may have a count in this one.
bool may_hide_names(const Aggregate& aggregate);
bool is_divided(const Table& table);

// The total of an elapsed time or a peak is the largest of its rows, and not their sum.
bool adds_up(const Row& row);

// One row without an id for each event, in the order of the events.
std::vector<Row> add_up(std::span<const Row* const> rows);
Table total_of(const Table& divided);

// Puts the rows of each id together: the largest in the first event first, and remainders last.
// The table must have no metrics yet.
void order_by_size(Table& divided);

}  // namespace forge_stat::inline result
