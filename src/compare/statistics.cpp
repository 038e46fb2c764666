#include "compare/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "base/module.hpp"
#include "compare/module/statistics.hpp"

namespace forge_stat::compare {
namespace {

using Values = std::span<const double>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr ConfidenceInterval kAnything{-kInfinity, kInfinity};

// Taken from the first value, so that the mean of equal values is exactly that value.
double mean_of(Values values) {
  long double sum = 0;
  for (const double value : values) sum += value - values.front();
  return static_cast<double>(values.front() + sum / static_cast<long double>(values.size()));
}

// The covariance of the two means.
double joint_error(Values one, Values other) {
  const double mean = mean_of(one);
  const double other_mean = mean_of(other);
  long double sum = 0;
  for (std::size_t i = 0; i < one.size(); ++i) sum += (one[i] - mean) * (other[i] - other_mean);
  const auto size = static_cast<long double>(one.size());
  return static_cast<double>(sum / (size - 1) / size);
}

double squared_error(Values values) { return joint_error(values, values); }

double quantile_of(Values sorted, double share) {
  const double position = share * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  if (below + 1 == sorted.size()) return sorted.back();
  return sorted[below] +
         (position - static_cast<double>(below)) * (sorted[below + 1] - sorted[below]);
}

// How uncertain the mean of `other - ratio × baseline` is.
struct Residual {
  double variance = 0;
  double covariance = 0;  // With the mean of the baseline.
  double freedom = 1;

  // Half the width of its interval.
  [[nodiscard]] double half_width() const {
    return student_quantile(freedom) * std::sqrt(variance);
  }
};

Residual paired_residual(Values baseline, Values other, double ratio) {
  std::vector<double> residuals;
  for (std::size_t i = 0; i < other.size(); ++i) {
    residuals.push_back(other[i] - ratio * baseline[i]);
  }
  return {squared_error(residuals), joint_error(residuals, baseline),
          static_cast<double>(other.size() - 1)};
}

// Welch's estimate, or the pooled one where that is wider. A short series of skewed values often
// misses the tail, and by Welch's alone would seem both steadier and lower than a long one.
Residual unpaired_residual(Values baseline, Values other, double ratio) {
  const auto n = static_cast<double>(baseline.size());
  const auto m = static_cast<double>(other.size());
  const double of_baseline = ratio * ratio * squared_error(baseline);
  const double of_other = squared_error(other);
  const double covariance = -ratio * squared_error(baseline);

  const double sum = of_baseline + of_other;
  const double share = sum > 0 ? of_other / sum : 0;
  const Residual welch{sum, covariance,
                       1 / (share * share / (m - 1) + (1 - share) * (1 - share) / (n - 1))};
  const double squares = of_baseline * n * (n - 1) + of_other * m * (m - 1);
  const Residual pooled{squares / (n + m - 2) * (1 / n + 1 / m), covariance, n + m - 2};
  return pooled.half_width() > welch.half_width() ? pooled : welch;
}

// Fieller's interval holds each ratio for which a t test cannot tell the residual from zero. For a
// ratio that is u more than the measured one, that test is  a·u² + 2b·u - c <= 0.
ConfidenceInterval offsets_from_ratio(Values baseline, double ratio, const Residual& residual,
                                      bool never_negative) {
  const double t = student_quantile(residual.freedom);
  const double mean = mean_of(baseline);
  const double a = mean * mean - t * t * squared_error(baseline);
  const double b = t * t * residual.covariance;
  const double c = t * t * residual.variance;
  const double discriminant = b * b + a * c;
  const double root = std::sqrt(std::max(discriminant, 0.0));
  if (a > 0)
    return c > 0 ? ConfidenceInterval{c / (b - root), c / (b + root)} : ConfidenceInterval{};

  // The baseline may be zero, and the ratios that pass are two rays. The far one can be ignored if
  // it has only negative ratios, and those are impossible.
  const bool one_ray =
      never_negative && discriminant > 0 && b < 0 && (a == 0 || (root - b) / a < -ratio);
  return one_ray ? ConfidenceInterval{c / (b - root), kInfinity} : kAnything;
}

// A few pairs of small counts often differ alike by chance, which would leave no doubt at all.
bool pairs_may_tie_by_chance(Values baseline, Values other) {
  constexpr std::size_t kEnoughPairs = 6;
  for (std::size_t i = 1; i < other.size(); ++i) {
    if (other[i] - baseline[i] != other[0] - baseline[0]) return false;
  }
  return other.size() < kEnoughPairs;
}

MeanChange change_from_zero(double mean, const std::optional<Residual>& residual) {
  MeanChange change{mean == 0 ? 0 : std::copysign(kInfinity, mean)};
  if (!residual) return change;
  const double half_width = residual->half_width();
  const bool certain = half_width == 0 || std::abs(mean) > half_width;
  change.interval = certain ? ConfidenceInterval{change.value, change.value} : kAnything;
  return change;
}

}  // namespace

double student_quantile(double freedom, double probability) {
  static const auto& boost = load_module<StatisticsModule>("comparing needs the C library's libm");
  return boost.student_quantile(std::max(freedom, 1.0), probability);
}

Statistics summarise(Values values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  Statistics summary{.runs = sorted.size(),
                     .mean = mean_of(values),
                     .median = quantile_of(sorted, 0.5),
                     .min = sorted.front(),
                     .max = sorted.back()};
  if (summary.runs > 1) {
    summary.deviation = std::sqrt(squared_error(values) * static_cast<double>(summary.runs));
  }
  const double lower = quantile_of(sorted, 0.25);
  const double upper = quantile_of(sorted, 0.75);
  const double fence = 1.5 * (upper - lower);
  summary.outliers = std::ranges::count_if(
      sorted, [&](double value) { return value < lower - fence || value > upper + fence; });
  summary.whole_numbers = std::ranges::all_of(sorted, [](double value) {
    return std::abs(value) < 0x1p53 &&
           value == static_cast<double>(static_cast<std::int64_t>(value));
  });
  return summary;
}

MeanChange change_between(Values baseline, Values other, Pairing pairing) {
  const double from = mean_of(baseline);
  const double to = mean_of(other);
  const double ratio = from == 0 ? 1 : to / from;
  std::optional<Residual> residual;
  if (baseline.size() > 1 && other.size() > 1) {
    const bool paired = pairing == Pairing::by_round && !pairs_may_tie_by_chance(baseline, other);
    residual = paired ? paired_residual(baseline, other, ratio)
                      : unpaired_residual(baseline, other, ratio);
  }
  if (from == 0) return change_from_zero(to, residual);

  MeanChange change{(to - from) / std::abs(from)};
  if (!residual) return change;
  const auto is_negative = [](double value) { return value < 0; };
  const bool never_negative =
      std::ranges::none_of(baseline, is_negative) && std::ranges::none_of(other, is_negative);
  ConfidenceInterval offsets = offsets_from_ratio(baseline, ratio, *residual, never_negative);
  // A formula can be negative, and then a larger ratio is a smaller value.
  if (from < 0) offsets = {-offsets.high, -offsets.low};
  change.interval = {std::max(change.value + offsets.low, never_negative ? -1 : -kInfinity),
                     change.value + offsets.high};
  return change;
}

ConfidenceInterval interval_of_mean(Values values, double risk) {
  const double half_width = student_quantile(static_cast<double>(values.size() - 1), 1 - risk / 2) *
                            std::sqrt(squared_error(values));
  return {mean_of(values) - half_width, mean_of(values) + half_width};
}

bool exceeds(double value, double limit) {
  return value > limit && (std::isinf(value) || value - limit > 1e-14 * std::abs(value));
}

Verdict verdict_on(const MeanChange& change, double margin) {
  if (!change.interval) return Verdict::unclear;
  const auto [low, high] = *change.interval;
  if (!exceeds(high, margin) && !exceeds(-low, margin)) return Verdict::same;
  if (low > 0) return Verdict::more;
  return high < 0 ? Verdict::less : Verdict::unclear;
}

}  // namespace forge_stat::compare
