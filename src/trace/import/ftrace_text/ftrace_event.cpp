#include "trace/import/ftrace_text/ftrace_event.hpp"

#include <algorithm>
#include <array>

#include "base/format.hpp"
#include "trace/scan.hpp"

namespace forge_stat::trace {
namespace {

struct FtraceSystem {
  std::string_view start;  // Of its events' names. The first that fits decides.
  std::string_view system;
};

// The text leaves out each event's system. An event that is not here keeps its bare name.
constexpr auto kFtraceSystems = std::to_array<FtraceSystem>({
    {"sched_", "sched"},
    {"drm_sched_", "gpu_scheduler"},
    {"drm_run_job", "gpu_scheduler"},
    {"drm_vblank_", "drm"},
    {"amdgpu_dc_", "amdgpu_dm"},
    {"amdgpu_dm", "amdgpu_dm"},
    {"amdgpu_", "amdgpu"},
    {"dma_fence_", "dma_fence"},
    {"i915_", "i915"},
    {"irq_handler_", "irq"},
    {"softirq_", "irq"},
    {"sys_enter_", "syscalls"},
    {"sys_exit_", "syscalls"},
    {"sys_enter", "raw_syscalls"},
    {"sys_exit", "raw_syscalls"},
    {"task_newtask", "task"},
    {"task_rename", "task"},
    {"signal_", "signal"},
    {"hrtimer_", "timer"},
    {"workqueue_", "workqueue"},
    {"block_", "block"},
    {"cpu_idle", "power"},
    {"cpu_frequency", "power"},
});

std::string ftrace_event_name(const FtraceBody& body) {
  std::string name = fmt::format("{}{}", body.prefix, body.name);
  for (const std::string_view own :
       {"print", "bprint", "bputs", "function", "kernel_stack", "user_stack"}) {
    if (name == own) return "ftrace:" + name;
  }
  for (const FtraceSystem& known : kFtraceSystems) {
    if (name.starts_with(known.start)) return fmt::format("{}:{}", known.system, name);
  }
  return name;
}

// `trace-cmd report -R` prints prev_state as a number, with no legend. These are the bits since
// Linux 4.14, and the older values that cannot be mistaken for them.
std::string letters_of_raw_state(std::uint64_t state) {
  constexpr std::string_view kLetters = "SDTtXZPI";
  if (state == 0) return "R";
  if (state == 0x100 || state == 0x400 || state == 0x800 || state == 0x1000) return "R+";
  if (state == 0x82) return "D|K";
  if (state == 0x402) return "D|N";
  for (std::size_t bit = 0; bit < kLetters.size(); ++bit) {
    if (state == std::uint64_t{1} << bit) return {kLetters[bit]};
  }
  return fmt::format("?{:#x}", state);
}

bool is_symbol_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || scan::is_digit(c) || c == '_' ||
         c == '.' || c == '-';
}

}  // namespace

std::optional<FtraceBody> parse_ftrace_body(std::string_view body) {
  if (body == "<stack trace>") return FtraceBody{{}, "kernel_stack", {}};
  if (body == "<user stack trace>") return FtraceBody{{}, "user_stack", {}};
  std::string_view name =
      body.substr(0, std::ranges::find_if_not(body, is_symbol_character) - body.begin());
  std::string_view rest = body.substr(name.size());
  if (name.empty()) return std::nullopt;
  if (scan::take(rest, ":")) {
    if (name == "tracing_mark_write") return FtraceBody{{}, "print", body};
    return FtraceBody{{}, name, scan::skip_blanks(rest)};
  }
  if (rest.find(" <-") != std::string_view::npos) return FtraceBody{{}, "function", body};
  if (!scan::take(name, "sys_")) return std::nullopt;
  if (scan::take(rest, " -> ")) return FtraceBody{"sys_exit_", name, rest};
  if (!scan::take(rest, "(") || !rest.ends_with(')')) return std::nullopt;
  // Its arguments are hexadecimal, in most kernels without 0x, so they would be misread.
  return FtraceBody{"sys_enter_", name, {}};
}

FtraceEvent::FtraceEvent(const FtraceBody& first)
    : type_{.name = ftrace_event_name(first), .tracepoint = true}, parser_(type_, first.payload) {
  type_.fields = parser_.fields();
  if (type_.is("sched:sched_switch")) state_ = type_.field("prev_state");
}

std::optional<std::span<const FieldValue>> FtraceEvent::values(std::string_view payload) {
  if (!parser_.parse(payload)) return std::nullopt;
  const std::span<const FieldValue> parsed = parser_.values();
  if (state_ == nullptr || !parsed[state_->offset].is_number()) return parsed;
  with_letters_.assign(parsed.begin(), parsed.end());
  letters_ = letters_of_raw_state(parsed[state_->offset].number);
  with_letters_[state_->offset] = {FieldValue::Kind::text, 0, letters_};
  return with_letters_;
}

}  // namespace forge_stat::trace
