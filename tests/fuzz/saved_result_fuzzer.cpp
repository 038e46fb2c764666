#include <cstdint>
#include <cstdlib>

#include "compare/compare.hpp"
#include "forge_stat/error.hpp"
#include "report/compare/comparison_output.hpp"
#include "report/saved/saved_result.hpp"
#include "saved/saved.hpp"

using namespace forge_stat;

// A result that is accepted, ours or perf's, can be compared and printed, and is accepted again
// once it is exported.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  Result result;
  try {
    saved::Saved read = saved::parse_saved(text);
    saved::restore(read, {.derived_columns = true});
    result = std::move(read.result);
  } catch (const forge_stat::Error&) {
    return 0;
  }
  const std::vector both(
      2, compare::measurements_of(result.commands.empty() ? result : result.commands[0]));
  if (report::comparison_text(compare::compare(both, compare::Pairing::none, 0.01), {}).empty())
    std::abort();
  if (report::parse_saved_result(report::export_json(result)).table.rows.size() !=
      result.table.rows.size())
    std::abort();
  return 0;
}
