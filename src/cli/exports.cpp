#include "cli/exports.hpp"

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "cli/terminal.hpp"
#include "report/comparison_page/comparison_page.hpp"
#include "report/saved/saved_result.hpp"

#include <cerrno>

namespace forge_stat::cli {

Exports::Exports(const OutputOptions& options) {
  if (options.export_markdown) markdown_.emplace(*options.export_markdown);
  if (options.export_html) html_.emplace(*options.export_html);
  if (options.export_json) json_.emplace(*options.export_json);
  if (options.export_dir) rank_.emplace(*options.export_dir);
}

void Exports::write_json(const Result& result) {
  if (!earlier_) return report::export_json(result, *json_);
  // Read again, since another run may have saved its own command in it meanwhile.
  const auto earlier = read_file(*earlier_, report::kMaxSavedBytes);
  if (!earlier) throw system_error("cannot update " + quote(*earlier_), errno);
  if (report::parse_saved_result(*earlier).commands.empty())
    return report::export_json(result, *json_);
  json_->write(report::with_other_commands(result, *earlier));
}

bool Exports::write(const Result& result) {
  const bool json = !json_ || is_written([&] { write_json(result); });
  const bool rank = !rank_ || is_written([&] { rank_->write(result); });
  const bool markdown = !markdown_ || is_written([&] {
    markdown_->write(report::comparison_markdown(*result.comparison, result.diagnostics));
  });
  const bool html = !html_ || is_written([&] {
    report::write_comparison_page(result, [&](std::string_view bytes) { html_->append(bytes); });
    html_->commit();
  });
  return json && rank && markdown && html;
}

}  // namespace forge_stat::cli
