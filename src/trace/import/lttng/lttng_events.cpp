#include "trace/import/lttng/lttng_events.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/file.hpp"
#include "trace/byte_cursor.hpp"

namespace forge_stat::trace {
namespace {

constexpr Code<std::uint64_t> kLttngTasksUnknown{
    "lttng_tasks_unknown", Severity::note,
    "the task of {} events is unknown: lttng add-context -k -t pid -t tid -t procname records it"};

// The little that the analysers read from a sample's bytes, where a tracepoint would have it.
struct LttngPayload {
  std::int32_t unused = 0;
  std::int32_t common_pid = 0;
  std::uint64_t prev_state = 0;
};

FieldValue::Kind value_kind_of(CtfType type) {
  switch (type) {
    case CtfType::signed_number:
      return FieldValue::Kind::signed_number;
    case CtfType::unsigned_number:
      return FieldValue::Kind::unsigned_number;
    case CtfType::address:
      return FieldValue::Kind::address;
    default:
      return FieldValue::Kind::text;
  }
}

}  // namespace

void LttngEvents::add_class(std::string_view body, const LttngVersions& versions) {
  struct Roles {
    std::string_view event;
    Meaning meaning;
    std::array<std::string_view, 5> fields;
  };
  static constexpr Roles kRoles[] = {
      {"sched_switch",
       Meaning::switch_tasks,
       {"prev_tid", "prev_comm", "next_tid", "next_comm", "prev_state"}},
      {"sched_process_fork",
       Meaning::fork,
       {"parent_tid", "parent_pid", "child_tid", "child_pid", "child_comm"}},
      {"sched_process_exec", Meaning::exec, {"tid", "filename"}},
      {"lttng_statedump_process_state", Meaning::dumped_task, {"tid", "pid", "name", "type"}}};

  ByteCursor cursor(body);
  const std::string_view event = cursor.bytes(cursor.u32());
  Class& added = classes_.emplace_back(Class{.contexts = cursor.u64()});
  added.roles.fill(kAbsent);
  const Roles* roles = std::ranges::find(kRoles, event, &Roles::event);
  if (roles != std::end(kRoles)) added.meaning = roles->meaning;

  EventType type{.name = perf_event_name(event), .tracepoint = true};
  for (std::size_t column = 0; !cursor.rest().empty(); ++column) {
    const FieldValue::Kind kind = value_kind_of(static_cast<CtfType>(cursor.u64()));
    const std::string_view name = cursor.bytes(cursor.u32());
    const bool is_context = column < added.contexts;
    added.columns.push_back({kind, is_context ? 0 : priority_offset(event, name, versions)});
    if (is_context) {
      if (name == "pid") added.pid = column;
      if (name == "tid") added.tid = column;
      if (name == "procname") added.comm = column;
      continue;
    }
    for (std::size_t role = 0; added.meaning != Meaning::none && role < added.roles.size();
         ++role) {
      if (roles->fields[role] == name) added.roles[role] = column;
    }
    if (added.meaning == Meaning::switch_tasks && name == "prev_state") {
      type.states = lttng_task_states(versions);
      type.fields.push_back({"prev_state", Field::Kind::task_state,
                             offsetof(LttngPayload, prev_state), sizeof(std::uint64_t)});
    } else if (!name.starts_with('_') || !name.ends_with("_length")) {
      type.fields.push_back({perf_field_name(event, name), Field::Kind::parsed,
                             static_cast<std::uint32_t>(column - added.contexts)});
    }
  }
  added.contexts = std::min(added.contexts, added.columns.size());
  added.type = &declare(std::move(type));
  values_.resize(std::max(values_.size(), added.columns.size()));
}

// Each channel has classes of its own, and the same event in two of them is one event to us.
const EventType& LttngEvents::declare(EventType type) {
  for (const EventType& known : types_) {
    if (known.name == type.name &&
        std::ranges::equal(known.fields, type.fields, {}, &Field::name, &Field::name))
      return known;
  }
  type.index = types_.size();
  sink_.declare(types_.emplace_back(std::move(type)));
  return types_.back();
}

std::int32_t LttngEvents::id_at(std::size_t column) const {
  if (column == kAbsent || !values_[column].is_number()) return -1;
  return std::max(-1, static_cast<std::int32_t>(values_[column].number));
}

std::string_view LttngEvents::text_at(std::size_t column) const {
  return column != kAbsent ? values_[column].text : std::string_view();
}

void LttngEvents::take(const CtfHeader& header, std::string_view body) {
  if (header.event_class >= classes_.size()) throw Error("Babeltrace gave an undeclared event");
  const Class& type = classes_[header.event_class];
  ByteCursor cursor(body);
  FieldValue* value = values_.data();
  for (const Column& column : type.columns) {
    *value++ = column.kind == FieldValue::Kind::text
                   ? FieldValue{column.kind, 0, before_nul(cursor.bytes(cursor.u32()))}
                   : FieldValue{column.kind, cursor.u64() + column.offset};
  }
  Record sample{.cpu = header.cpu, .time_ns = header.time_ns, .event = type.type};
  identify(type, sample);
  LttngPayload payload{.common_pid = sample.tid};
  if (type.meaning == Meaning::switch_tasks && type.roles[4] != kAbsent)
    payload.prev_state = values_[type.roles[4]].number;
  sample.payload = {reinterpret_cast<const char*>(&payload), sizeof(payload)};
  sample.parsed = {values_.data() + type.contexts, value};
  sink_.take(sample);
  if (type.meaning != Meaning::none) follow_tasks(type, sample);
}

LttngEvents::Task& LttngEvents::learn(std::int32_t tid, std::int32_t pid, std::string_view comm,
                                      std::uint64_t time_ns) {
  Task& task = tasks_[tid];
  const bool is_news = (pid >= 0 && pid != task.pid) || (!comm.empty() && comm != task.comm);
  if (!is_news || tid <= 0) return task;
  if (pid >= 0) task.pid = pid;
  if (!comm.empty()) task.comm = comm;
  if (task.comm.empty()) return task;
  sink_.take({.kind = Record::Kind::comm,
              .pid = task.pid,
              .tid = tid,
              .time_ns = time_ns,
              .comm = task.comm});
  return task;
}

// Without contexts, an event is from the task that the CPU last switched to.
void LttngEvents::identify(const Class& type, Record& sample) {
  std::int32_t tid = id_at(type.tid);
  std::int32_t pid = id_at(type.pid);
  std::string_view comm = text_at(type.comm);
  has_pids_ = has_pids_ || pid >= 0;
  const bool names_its_task = type.meaning != Meaning::none && type.meaning != Meaning::dumped_task;
  if (names_its_task && tid < 0) tid = id_at(type.roles[0]);
  if (type.meaning == Meaning::switch_tasks) comm = text_at(type.roles[1]);
  if (type.meaning == Meaning::fork && pid < 0) pid = id_at(type.roles[1]);
  if (type.meaning == Meaning::exec && comm.empty()) {
    constexpr std::size_t kCommBytes = 15;
    const std::string_view file = text_at(type.roles[1]);
    comm = file_name_of(file).substr(0, kCommBytes);
  }
  if (sample.cpu >= 0) {
    if (sample.cpu >= std::ssize(current_)) current_.resize(sample.cpu + 1, -1);
    if (tid < 0) tid = current_[sample.cpu];
    current_[sample.cpu] = type.meaning == Meaning::switch_tasks ? id_at(type.roles[2]) : tid;
  }
  sample.tid = tid;
  if (tid <= 0) {
    sample.pid = tid == 0 ? 0 : pid;
    if (tid == 0) return;
    sample.comm = comm.empty() ? "unknown" : comm;
    ++without_task_;
    return;
  }
  const Task& task = learn(tid, pid, comm, sample.time_ns);
  sample.pid = task.pid;
  sample.comm = task.comm;
}

void LttngEvents::follow_tasks(const Class& type, const Record& sample) {
  const auto& roles = type.roles;
  if (type.meaning == Meaning::switch_tasks) {
    learn(id_at(roles[2]), -1, text_at(roles[3]), sample.time_ns);
  } else if (type.meaning == Meaning::dumped_task) {
    has_pids_ = true;
    learn(id_at(roles[0]), id_at(roles[1]), text_at(roles[2]), sample.time_ns);
    if (id_at(roles[3]) == 1) kernel_threads_.push_back(id_at(roles[1]));
  } else if (const std::int32_t child = id_at(roles[2]);
             type.meaning == Meaning::fork && child > 0) {
    tasks_.erase(child);
    sink_.take({.kind = Record::Kind::fork,
                .cpu = sample.cpu,
                .pid = id_at(roles[3]),
                .tid = child,
                .parent_pid = sample.pid,
                .parent_tid = sample.tid,
                .time_ns = sample.time_ns});
    learn(child, id_at(roles[3]), text_at(roles[4]), sample.time_ns);
  }
}

void LttngEvents::forget_current_task(std::int32_t cpu) {
  if (cpu < 0) current_.clear();
  if (cpu >= 0 && cpu < std::ssize(current_)) current_[cpu] = -1;
}

void LttngEvents::add_facts(TraceFacts& facts) {
  facts.hides_pids = !has_pids_;
  facts.kernel_threads = std::move(kernel_threads_);
  if (without_task_ > 0) facts.diagnostics.push_back(kLttngTasksUnknown(without_task_));
}

}  // namespace forge_stat::trace
