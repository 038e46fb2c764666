#include "trace/import/perf_script/payload_pattern.hpp"

#include <array>

#include "base/text.hpp"
#include "trace/import/perf_script/line_parser.hpp"
#include "trace/scan.hpp"

namespace forge_stat::trace {
namespace {

struct KnownPattern {
  std::string_view events;  // Separated by spaces. A final * stands for anything.
  std::string_view pattern;
};

constexpr std::string_view kWakeupEvents =
    "sched:sched_waking sched:sched_wakeup sched:sched_wakeup_new";
constexpr std::string_view kDelayEvents =
    "sched:sched_stat_wait sched:sched_stat_sleep sched:sched_stat_iowait sched:sched_stat_blocked";

// A field is {NAME:TYPE}, with the name that the event's format file gives it. The types:
//   d signed    3 signed, padded to three digits    u unsigned    b true or false
//   x hexadecimal    r hexadecimal and signed    p pointer    a a system call's arguments
//   c a comm    s any text    w a word
// Text and comms are never last. Where one pattern is the start of another, the longer comes first.
constexpr auto kKnownPatterns = std::to_array<KnownPattern>({
    {"sched:sched_switch",
     "prev_comm={prev_comm:c} prev_pid={prev_pid:d} prev_prio={prev_prio:d} "
     "prev_state={prev_state:w} ==> next_comm={next_comm:c} next_pid={next_pid:d} "
     "next_prio={next_prio:d}"},
    {"sched:sched_switch",
     "{prev_comm:c}:{prev_pid:d} [{prev_prio:d}] {prev_state:w} ==> "
     "{next_comm:c}:{next_pid:d} [{next_prio:d}]"},
    {kWakeupEvents, "comm={comm:c} pid={pid:d} prio={prio:d} target_cpu={target_cpu:3}"},
    {kWakeupEvents,
     "comm={comm:c} pid={pid:d} prio={prio:d} success={success:d} target_cpu={target_cpu:3}"},
    {kWakeupEvents, "{comm:c}:{pid:d} [{prio:d}] CPU:{target_cpu:3}"},
    {kWakeupEvents, "{comm:c}:{pid:d} [{prio:d}] success={success:d} CPU:{target_cpu:3}"},
    {kWakeupEvents, "{comm:c}:{pid:d} [{prio:d}]<CANT FIND FIELD success> CPU:{target_cpu:3}"},
    {"sched:sched_migrate_task",
     "comm={comm:c} pid={pid:d} prio={prio:d} orig_cpu={orig_cpu:d} dest_cpu={dest_cpu:d}"},
    {"sched:sched_stat_runtime",
     "comm={comm:c} pid={pid:d} runtime={runtime:u} [ns] vruntime={vruntime:u} [ns]"},
    {"sched:sched_stat_runtime", "comm={comm:c} pid={pid:d} runtime={runtime:u} [ns]"},
    {kDelayEvents, "comm={comm:c} pid={pid:d} delay={delay:u} [ns]"},
    {"sched:sched_process_fork",
     "comm={parent_comm:c} pid={parent_pid:d} child_comm={child_comm:c} child_pid={child_pid:d}"},
    {"sched:sched_process_exit",
     "comm={comm:c} pid={pid:d} prio={prio:d} group_dead={group_dead:b}"},
    {"sched:sched_process_exit sched:sched_process_free sched:sched_process_wait",
     "comm={comm:c} pid={pid:d} prio={prio:d}"},
    {"sched:sched_process_exec", "filename={filename:s} pid={pid:d} old_pid={old_pid:d}"},
    {"task:task_newtask",
     "pid={pid:d} comm={comm:c} clone_flags={clone_flags:x} oom_score_adj={oom_score_adj:d}"},
    {"signal:signal_generate",
     "sig={sig:d} errno={errno:d} code={code:d} comm={comm:c} pid={pid:d} grp={group:d} "
     "res={result:d}"},
    {"signal:signal_deliver",
     "sig={sig:d} errno={errno:d} code={code:d} sa_handler={sa_handler:x} sa_flags={sa_flags:x}"},
    {"raw_syscalls:sys_enter", "NR {id:d} ({args:a})"},
    {"raw_syscalls:sys_exit", "NR {id:d} = {ret:d}"},
    {"syscalls:sys_exit_*", "0x{ret:r}"},
    {"gpu_scheduler:drm_sched_job gpu_scheduler:drm_run_job",
     "entity={entity:p}, id={id:u}, fence={fence:p}, ring={name:s}, job count:{job_count:u}, "
     "hw job count:{hw_job_count:d}"},
    {"gpu_scheduler:drm_sched_process_job", "fence={fence:p} signaled"},
    {"gpu_scheduler:drm_sched_job_wait_dep",
     "job ring={name:s}, id={id:u}, depends fence={fence:p}, context={ctx:u}, seq={seqno:u}"},
    {"gpu_scheduler:drm_sched_job_queue gpu_scheduler:drm_sched_job_run",
     "dev={dev:s}, fence={fence_context:u}:{fence_seqno:u}, ring={name:s}, "
     "job count:{job_count:u}, hw job count:{hw_job_count:d}, client_id:{client_id:u}"},
    {"gpu_scheduler:drm_sched_job_done", "fence={fence_context:u}:{fence_seqno:u} signaled"},
    {"gpu_scheduler:drm_sched_job_add_dep",
     "fence={fence_context:u}:{fence_seqno:u} depends on fence={ctx:u}:{seqno:u}"},
    {"gpu_scheduler:drm_sched_job_unschedulable",
     "fence={fence_context:u}:{fence_seqno:u} depends on unsignalled fence={ctx:u}:{seqno:u}"},
});

}  // namespace

std::vector<PayloadPattern> PayloadPattern::all_for(const EventType& event) {
  std::vector<PayloadPattern> patterns;
  for (const KnownPattern& known : kKnownPatterns) {
    for (const std::string_view name : words(known.events)) {
      if (name.ends_with('*') ? event.name.starts_with(name.substr(0, name.size() - 1))
                              : event.is(name)) {
        patterns.push_back(PayloadPattern(known.pattern));
      }
    }
  }
  return patterns;
}

PayloadPattern::PayloadPattern(std::string_view pattern) {
  const std::vector<std::string_view> pieces = split(pattern, '{');
  prefix_ = pieces.front();
  for (const std::string_view piece : std::span(pieces).subspan(1)) {
    const std::size_t colon = piece.find(':');
    fields_.push_back(
        {piece.substr(0, colon), piece[colon + 1], piece.substr(piece.find('}') + 1)});
  }
}

std::vector<std::string_view> PayloadPattern::field_names() const {
  std::vector<std::string_view> names;
  names.reserve(fields_.size());
  for (const PatternField& field : fields_) names.push_back(field.name);
  return names;
}

bool PayloadPattern::match(std::string_view payload, Fit fit, std::span<FieldValue> values) {
  constexpr int kMaxAttempts = 256;  // Keeps backtracking linear in the length of the line.
  fit_ = fit;
  attempts_left_ = kMaxAttempts;
  return scan::take(payload, prefix_) && match_from(0, payload, values);
}

bool PayloadPattern::match_from(std::size_t first, std::string_view text,
                                std::span<FieldValue> values) {
  for (std::size_t index = first; index < fields_.size(); ++index) {
    const PatternField& field = fields_[index];
    if (field.type == 'c' || field.type == 's') return match_text(index, text, values);
    if (!take_value(field.type, text, values[index]) || !scan::take(text, field.after))
      return false;
  }
  return text.empty() || (fit_ == Fit::loose && scan::is_blank(text.front()));
}

// A text field ends at the first position from which the rest of the pattern matches.
bool PayloadPattern::match_text(std::size_t index, std::string_view text,
                                std::span<FieldValue> values) {
  const PatternField& field = fields_[index];
  const std::size_t longest = field.type == 'c' && fit_ == Fit::exact ? kMaxCommBytes : text.size();
  for (std::size_t end = text.find(field.after); end <= longest && attempts_left_-- > 0;
       end = text.find(field.after, end + 1)) {
    values[index] = {FieldValue::Kind::text, 0, text.substr(0, end)};
    if (match_from(index + 1, text.substr(end + field.after.size()), values)) return true;
  }
  return false;
}

bool PayloadPattern::take_value(char type, std::string_view& text, FieldValue& value) {
  value = {FieldValue::Kind::unsigned_number, 0, {}};
  switch (type) {
    case 'd':
    case '3': {
      const std::size_t size = text.size();
      std::int64_t number = 0;
      if (!scan::take_number(text, number)) return false;
      value = {FieldValue::Kind::signed_number, static_cast<std::uint64_t>(number), {}};
      return type == 'd' || size - text.size() >= 3;
    }
    case 'u':
      return scan::take_number(text, value.number);
    case 'b':
      value.number = scan::take(text, "true") ? 1 : 0;
      return value.number == 1 || scan::take(text, "false");
    case 'r':
      value.kind = FieldValue::Kind::signed_number;
      return scan::take_number<16>(text, value.number);
    case 'p':
      value.kind = FieldValue::Kind::address;
      if (scan::take(text, "(nil)")) return true;
      [[fallthrough]];
    case 'x':
      scan::take(text, "0x");
      return scan::take_number<16>(text, value.number);
    case 'a':
      return take_arguments(text, value);
    default:
      value = {FieldValue::Kind::text, 0, text.substr(0, text.find(' '))};
      text.remove_prefix(value.text.size());
      return !value.text.empty();
  }
}

// The bytes of the array, as a 64-bit kernel records them.
bool PayloadPattern::take_arguments(std::string_view& text, FieldValue& value) {
  arguments_.clear();
  for (bool more = true; more; more = scan::take(text, ", ")) {
    std::uint64_t argument = 0;
    if (!scan::take_number<16>(text, argument)) return false;
    arguments_.append(reinterpret_cast<const char*>(&argument), sizeof(argument));
  }
  value = {FieldValue::Kind::bytes, 0, arguments_};
  return true;
}

}  // namespace forge_stat::trace
