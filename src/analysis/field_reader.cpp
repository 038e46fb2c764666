#include "analysis/field_reader.hpp"

#include "base/format.hpp"

namespace forge_stat::analysis {

// A name outlives its exit record, which comes before the task's last samples. It goes when the id
// is used again, so there are never more names than ids.
void TaskNames::take(const trace::Record& record) {
  if (record.kind == trace::Record::Kind::comm) {
    names_[record.tid] = record.comm;
  } else if (record.kind == trace::Record::Kind::fork) {
    const auto parent = names_.find(record.parent_tid);
    if (parent == names_.end()) return;
    std::string inherited = parent->second;
    if (record.time_ns != 0 || !names_.contains(record.tid))
      names_[record.tid] = std::move(inherited);
  }
}

std::optional<std::string_view> TaskNames::of_thread(std::int32_t tid) const {
  const auto known = names_.find(tid);
  return known != names_.end() ? std::optional<std::string_view>(known->second) : std::nullopt;
}

std::string_view TaskNames::of(const trace::Record& sample) {
  if (!sample.comm.empty()) return sample.comm;
  if (sample.tid == 0) return "swapper";
  if (const auto known = of_thread(sample.tid)) return *known;
  unnamed_ = fmt::format(":{}", sample.tid);
  return unnamed_;
}

std::optional<FieldReader> FieldReader::find(const trace::EventType& event, std::string_view name) {
  constexpr std::string_view kCommon = "common_";
  const std::string_view bare = name.substr(name.starts_with(kCommon) ? kCommon.size() : 0);
  FieldReader reader;
  if (bare == "pid") reader.id_ = &trace::Record::pid;
  if (bare == "tid") reader.id_ = &trace::Record::tid;
  if (bare == "cpu") reader.id_ = &trace::Record::cpu;
  const bool of_sample = reader.id_ != nullptr || bare == "comm";
  if (!of_sample || bare == name) reader.field_ = event.field(name);
  return of_sample || reader.field_ != nullptr ? std::optional(reader) : std::nullopt;
}

trace::FieldValue FieldReader::read(const trace::Record& sample, TaskNames& names) const {
  if (field_ != nullptr) return sample.value(*field_);
  if (id_ == nullptr) return {trace::FieldValue::Kind::text, 0, names.of(sample)};
  // Text with perf's default fields gives one number, the thread's id.
  const std::int32_t id = id_ == &trace::Record::pid && sample.pid < 0 ? sample.tid : sample.*id_;
  if (id < 0) return {};
  return {trace::FieldValue::Kind::unsigned_number, static_cast<std::uint64_t>(id)};
}

}  // namespace forge_stat::analysis
