#pragma once

#include <cstdint>
#include <span>

#include "result/comparison.hpp"

namespace forge_stat::compare {

// docs/comparing.md gives the method.

enum class Pairing : std::uint8_t {
  none,
  by_round,  // Values at the same position were measured side by side.
};

// A quantile of Student's t, for at least one degree of freedom. Throws Error if the statistics
// module is missing.
double student_quantile(double freedom, double probability = 0.975);

// These need at least one value on each side.
Statistics summarise(std::span<const double> values);
MeanChange change_between(std::span<const double> baseline, std::span<const double> other,
                          Pairing pairing);

// Of the mean of at least two values. It misses the truth with the probability `risk`.
ConfidenceInterval interval_of_mean(std::span<const double> values, double risk = 0.05);

// `value > limit`, by more than arithmetic may have erred: 1,023 is not more than 2.3% above 1,000.
bool exceeds(double value, double limit);

Verdict verdict_on(const MeanChange& change, double margin);

}  // namespace forge_stat::compare
