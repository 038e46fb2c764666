#include <algorithm>

#include "analysis/profile/profile_analyser.hpp"
#include "report/flamegraph/flame_graph_file.hpp"

namespace forge_stat::analysis {
namespace {

// Takes no records: it draws the profile's section.
class FlameGraphAnalyser final : public Analyser {
 public:
  explicit FlameGraphAnalyser(const std::string& path) : file_(path) {}

  [[nodiscard]] bool needs_order() const override { return false; }
  bool declare(const trace::EventType& /*event*/) override { return false; }
  void take(const trace::Record& /*record*/) override {}

  SectionPtr finish(const TraceEnd& end) override {
    std::ranges::copy_if(end.earlier, std::back_inserter(profiles_),
                         [](const SectionPtr& section) { return find_profile({section}); });
    return nullptr;
  }

  Diagnostics write_file(const FileContext& context) override {
    return file_.write(
        {{context.title, find_profile(profiles_)}},
        {context.title, context.counts_text() + text_of(profiles_), context.diagnostics});
  }

 private:
  report::FlameGraphFile file_;
  Sections profiles_;
};

class FlameGraphRequest final : public AnalyserRequest {
 public:
  [[nodiscard]] std::string_view name() const override { return "flamegraph"; }
  [[nodiscard]] bool wanted() const override { return path_.has_value(); }
  std::vector<Flag> flags() override { return {report::flame_graph_flag(path_)}; }

  [[nodiscard]] std::optional<FileUse> file() const override {
    return path_ ? std::optional(FileUse{"--flamegraph", path_}) : std::nullopt;
  }

  [[nodiscard]] std::unique_ptr<Analyser> make(std::string_view,
                                               const Analysers& earlier) const override {
    const auto profiles = [](const std::unique_ptr<Analyser>& analyser) {
      return dynamic_cast<const ProfileAnalyser*>(analyser.get()) != nullptr;
    };
    if (std::ranges::none_of(earlier, profiles)) throw Error("--flamegraph needs --profile");
    return std::make_unique<FlameGraphAnalyser>(*path_);
  }

 private:
  std::optional<std::string> path_;
};

}  // namespace

std::unique_ptr<AnalyserRequest> flame_graph_request() {
  return std::make_unique<FlameGraphRequest>();
}

}  // namespace forge_stat::analysis
