#pragma once

#include <span>
#include <string>
#include <vector>

#include "compare/series.hpp"
#include "compare/statistics.hpp"

namespace forge_stat::compare {

// ComparedValue::absence, for a command that has no such row.
inline constexpr std::string_view kNotRun = "not run";

// Sets each command beside the first, which is the baseline. There is a row for each quantity of
// the baseline, and of any command that ran in its rounds. `margin` is the largest change, as a
// fraction, that is still "the same".
Comparison compare(std::span<const Measurements> commands, Pairing pairing, double margin);

// Sets each command beside its namesake, if it has one, which keep_what_is_shared() has trimmed.
Comparison compare_with_namesakes(std::span<const Measurements> commands,
                                  std::span<const std::optional<Measurements>> namesakes,
                                  double margin);

// The quantities of `current` that `baseline` lacks.
std::vector<Quantity> left_out_of(const Measurements& baseline, const Measurements& current);

// Takes out of `baseline` what `current` lacks or counted in another way, and puts the rest in the
// order of `current`. Returns a warning for each kind of difference.
Diagnostics keep_what_is_shared(Measurements& baseline, const Measurements& current);

// The quantities of regions that only the baseline has. Ask before keep_what_is_shared().
std::vector<Quantity> vanished_regions(const Measurements& baseline, const Measurements& current);

}  // namespace forge_stat::compare
