#include "cli/exports.hpp"

#include "cli/terminal.hpp"
#include "report/saved/saved_result.hpp"

namespace forge_stat::cli {

Exports::Exports(const OutputOptions& options) {
  if (options.export_markdown) markdown_.emplace(*options.export_markdown);
  if (options.export_json) json_.emplace(*options.export_json);
}

bool Exports::write(const Result& result) {
  const bool json = !json_ || is_written([&] { json_->write(report::export_json(result)); });
  const bool markdown = !markdown_ || is_written([&] {
    markdown_->write(report::comparison_markdown(*result.comparison, result.diagnostics));
  });
  return json && markdown;
}

}  // namespace forge_stat::cli
