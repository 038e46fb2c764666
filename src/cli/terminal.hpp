#pragma once

#include <functional>
#include <string_view>

#include "report/compare/comparison_output.hpp"

namespace forge_stat::cli {

// "forge-stat: MESSAGE" on stderr.
void tell_user(std::string_view message);

// Throws Error if it cannot be written.
void print_to_stdout(std::string_view text);

// Tells the user about each gate that did not pass.
void tell_gate_failures(const Comparison& comparison);

// Tells the user if `write` throws Error, so that one output's failure does not cost the others.
bool is_written(const std::function<void()>& write);

// What suits text that is written to this descriptor.
report::Screen screen_of(int fd);

}  // namespace forge_stat::cli
