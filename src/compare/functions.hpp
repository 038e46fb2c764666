#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "result/comparison.hpp"
#include "result/profile.hpp"

namespace forge_stat::compare {

// For each object of `baseline` that `other` has under another path, that path. So the functions
// of ./old meet those of ./new.
std::map<std::string, std::string> match_objects(const Profile& baseline, const Profile& other);

// Compares the functions of each profile with those of the first, over the first `rounds` runs.
// Each command and event comes in turn, and within it the largest difference first. A function
// with too few samples to test is left out.
std::vector<FunctionChange> compare_functions(std::span<const Profile* const> profiles,
                                              std::size_t rounds, double margin);

}  // namespace forge_stat::compare
