#include "analysis/profile/profile_analyser.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "symbols/unwind.hpp"

namespace forge_stat::analysis {
namespace {

std::uint32_t stack_bytes_of(const FlagUse& use) {
  constexpr std::uint64_t kUsualBytes = 16384, kMostBytes = 65528;
  constexpr std::string_view kSized = "dwarf,";
  if (use.value == "fp") return 0;
  std::uint64_t bytes = use.value == "dwarf" ? kUsualBytes : 0;
  if (use.value.starts_with(kSized))
    bytes = parse_unsigned(use.value.substr(kSized.size())).value_or(0);
  if (bytes == 0 || bytes > kMostBytes)
    throw use.invalid("fp, dwarf, or dwarf,BYTES with up to 65528 bytes of stack");
  if (symbols::kUnwindRegisters == 0) throw Error("--call-graph dwarf needs x86-64 or arm64");
  return static_cast<std::uint32_t>((bytes + 7) / 8 * 8);
}

class ProfileRequest final : public AnalyserRequest {
 public:
  [[nodiscard]] std::string_view name() const override { return "profile"; }
  [[nodiscard]] bool wanted() const override { return !options_.events.empty(); }

  std::vector<Flag> flags() override {
    const auto add_events = [this](const FlagUse& use) {
      if (trim(use.value).empty()) throw use.invalid("events, such as cycles or page-faults");
      options_.events.emplace_back(use.value);
    };
    const auto set_call_graph = [this](const FlagUse& use) {
      options_.stack_bytes = stack_bytes_of(use);
      dependent_flag_ = use.spelling;
    };
    const auto add_folder = [this](const FlagUse& use) {
      // libdw takes a relative folder to be beside each file, and a colon to end it.
      const std::unique_ptr<char, void (*)(void*)> path(
          realpath(std::string(use.value).c_str(), nullptr), free);
      if (!path || !list_folder(path.get()) || std::string_view(path.get()).find(':') != kNowhere)
        throw use.invalid("a folder that exists, with no colon in its path");
      options_.debug_files.folders.emplace_back(path.get());
      dependent_flag_ = use.spelling;
    };
    const auto allow_downloads = [this](const FlagUse& use) {
      options_.debug_files.downloads = use.on;
      if (use.on) dependent_flag_ = use.spelling;
    };
    return {{"profile", 0, "EVENTS", "sample these, and show the functions in which they happen",
             add_events, kOurs},
            {"call-graph", 0, "MODE", "find callers by frame pointers (fp), or unwind (dwarf)",
             set_call_graph, kOurs},
            {"debug-dir", 0, "DIR", "also look for separate debug files here", add_folder, kOurs},
            {"debuginfod", 0, "", "download missing debug files from DEBUGINFOD_URLS",
             allow_downloads, kOurs}};
  }

  void check(bool /*has_events*/) const override {
    if (!wanted() && !dependent_flag_.empty()) throw Error(dependent_flag_ + " needs --profile");
    if (options_.debug_files.downloads && environment_value("DEBUGINFOD_URLS").empty())
      throw Error("--debuginfod needs the addresses of servers in DEBUGINFOD_URLS");
  }

  [[nodiscard]] std::unique_ptr<Analyser> make(std::string_view, const Analysers&) const override {
    return std::make_unique<ProfileAnalyser>(options_);
  }

 private:
  static constexpr std::size_t kNowhere = std::string_view::npos;

  ProfileOptions options_;
  std::string dependent_flag_;
};

}  // namespace

std::unique_ptr<AnalyserRequest> profile_request() { return std::make_unique<ProfileRequest>(); }

}  // namespace forge_stat::analysis
