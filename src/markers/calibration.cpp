#include "markers/calibration.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace forge_stat::markers {
namespace {

Word sum_of(std::span<const Term> terms, const std::vector<Word>& reading) {
  Word sum = 0;
  for (const Term& term : terms) sum += reading[term.value];
  return sum;
}

// A group that is waiting for its turn on the PMU reads 0 whatever the markers do.
bool ran(std::span<const Term> terms, const std::vector<Word>& reading) {
  return std::ranges::any_of(terms, [&](const Term& term) {
    return term.running == Term::kAlwaysRuns || reading[term.running] > 0;
  });
}

// An interrupt may disturb one round.
bool is_steady(const std::vector<Word>& values, Word usual) {
  return static_cast<std::size_t>(std::ranges::count(values, usual)) + 2 >= Calibration::kRounds;
}

Word median_of(std::vector<Word>& values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

Calibration::Calibration(std::size_t reading_words) {
  const std::vector<Word> zeros(reading_words);
  rounds_.fill({zeros, zeros, zeros});
}

CallCost Calibration::cost(std::span<const Term> terms, std::size_t rows) const {
  CallCost cost{std::vector<Word>(rows * cost_word::kWords)};
  cost.outside = cost.inside;
  while (!terms.empty()) {
    const std::uint32_t row = terms.front().row;
    const std::span<const Term> own = std::ranges::equal_range(terms, row, {}, &Term::row);
    terms = terms.subspan(own.size());

    std::vector<Word> inside;
    std::vector<Word> outside;
    for (const Round& round : std::span(rounds_).subspan(1)) {
      if (!ran(own, round.around_call) || !ran(own, round.around_nothing)) continue;
      inside.push_back(sum_of(own, round.inside));
      outside.push_back(
          minus_or_zero(sum_of(own, round.around_call), sum_of(own, round.around_nothing)));
    }
    const std::size_t at = row * cost_word::kWords;
    if (inside.empty()) {
      cost.inside[at + cost_word::kUnknown] = cost.outside[at + cost_word::kUnknown] = 1;
      continue;
    }
    for (const auto& [values, words] :
         {std::pair(&inside, &cost.inside), std::pair(&outside, &cost.outside)}) {
      const Word usual = median_of(*values);
      const bool exact = own.front().may_be_exact && is_steady(*values, usual);
      (*words)[at + (exact ? cost_word::kExact : cost_word::kEstimated)] = usual;
    }
  }
  return cost;
}

}  // namespace forge_stat::markers
