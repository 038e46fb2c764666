#pragma once

#include <array>
#include <span>
#include <vector>

#include "markers/shared_memory.hpp"

namespace forge_stat::markers {

class ThreadCounters;

// What one call's two markers add to each row, in the words of cost_word.
struct CallCost {
  std::vector<Word> inside;   // To the region's own counts.
  std::vector<Word> outside;  // To those of the regions around it.
};

// Works out a CallCost from a few calls that do nothing.
class Calibration {
 public:
  // The first only warms up.
  static constexpr std::size_t kRounds = 6;

  // Each is the difference between two readings.
  struct Round {
    std::vector<Word> inside;
    std::vector<Word> around_call;
    std::vector<Word> around_nothing;
  };

  explicit Calibration(std::size_t reading_words);

  [[nodiscard]] std::span<Round> rounds() { return rounds_; }
  [[nodiscard]] CallCost cost(std::span<const Term> terms, std::size_t rows) const;

 private:
  std::array<Round, kRounds> rounds_;
};

// These take a reading, make an empty call of the region or nothing, and take another reading.
void read_around_call(ThreadCounters& counters, Word* before, Word* after, const char* name);
void read_around_nothing(ThreadCounters& counters, Word* before, Word* after);

}  // namespace forge_stat::markers
