#pragma once

#include <span>
#include <string>

#include "result/result.hpp"

namespace forge_stat::report {

struct Screen {
  std::size_t columns = 80;
  bool colour = false;
};

// One table if that fits the screen's width, and otherwise the measurements and then the changes.
std::string comparison_text(const Comparison& comparison, const Screen& screen);

std::string comparison_markdown(const Comparison& comparison,
                                std::span<const Diagnostic> diagnostics);

// A sentence on what a gate decided, and from what.
std::string gate_result_text(const GateResult& gate_result, const Comparison& comparison);
// The same for the gates that passed, with one sentence for a gate that has many rows.
std::vector<std::string> passed_gate_texts(const Comparison& comparison);

// Adds "comparison", "gates" and their like to the document of --export-json.
void add_comparison_json(const Comparison& comparison, Json& document);

}  // namespace forge_stat::report
