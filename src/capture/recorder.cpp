#include "capture/recorder.hpp"

#include <array>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "capture/perf_bytes.hpp"
#include "result/codes.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/perf_format.hpp"

namespace forge_stat::capture {
namespace {

constexpr std::uint64_t kFileHeaderBytes = sizeof(trace::PerfFileHeader);
constexpr std::uint64_t kAttrEntryBytes = kRecordedAttrBytes + sizeof(trace::PerfSection);
constexpr perf_event_header kFinishedRound{trace::ToolRecord::finished_round, 0,
                                           sizeof(perf_event_header)};
constexpr std::uint64_t kCapPerSpareByte = 16;
constexpr std::size_t kWorthAWrite = std::size_t{64} << 10;

std::size_t whole_records_within(std::string_view records, std::uint64_t room) {
  if (records.size() <= room) return records.size();
  for (std::size_t size = 0;;) {
    const auto next = trace::load_bytes<perf_event_header>(records.data() + size);
    if (size + next.size > room) return size;
    size += next.size;
  }
}

}  // namespace

Recorder::Recorder(const Roots& roots, const SamplingPlan& plan, std::string path,
                   std::uint64_t cap)
    : roots_(roots), plan_(plan), file_(std::move(path), cap) {
  for (const Sampler& sampler : plan.samplers) {
    if (sampler.unsupported.empty()) events_.push_back({&sampler});
  }
}

Recorder::~Recorder() {
  if (file_.begun() && !ended_) end_file();
}

void Recorder::add_run(std::span<const std::vector<std::uint64_t>> ids) {
  if (data_offset_ == 0) {
    for (RecordedEvent& event : events_) event.ids = ids[position(event)];
    lay_out();
    return;
  }
  write_pending();
  std::uint64_t more = ids_moved_ ? 0 : spare_offset_ - first_ids_offset_;
  for (const auto& own : ids) more += own.size() * sizeof(std::uint64_t);
  const std::uint64_t needed = end_ + trailer_bytes_ + more;
  truncated_ = truncated_ || file_.claim(needed) < needed;
  if (truncated_) return;
  ids_moved_ = true;
  trailer_bytes_ += more;
  for (RecordedEvent& event : events_) {
    const std::vector<std::uint64_t>& own = ids[position(event)];
    event.ids.insert(event.ids.end(), own.begin(), own.end());
  }
}

void Recorder::lay_out() {
  features_ = describe_recording(roots_, plan_, events_);
  first_ids_offset_ = kFileHeaderBytes + events_.size() * kAttrEntryBytes;
  spare_offset_ = first_ids_offset_ + all_ids().size();
  end_ = data_offset_ = spare_offset_ + spare_features().size();
  trailer_bytes_ = feature_sections().size();
  // perf takes a file with no records for one whose recorder crashed.
  pending_ += bytes_of(kFinishedRound);
  const std::uint64_t least = end_ + pending_.size() + trailer_bytes_;
  if (least <= file_.cap()) return;
  throw Error(fmt::format(
      "--max-trace-size is {} bytes, and the description of these events alone takes {}",
      file_.cap(), least));
}

void Recorder::add(std::string_view records) {
  if (truncated_ || records.empty()) return;
  round_has_records_ = true;
  if (file_.begun() && records.size() >= kWorthAWrite) {
    write_pending();
    write_records(records);
  } else {
    pending_ += records;
  }
}

void Recorder::finish_round(bool write_now) {
  if (std::exchange(round_has_records_, false)) pending_ += bytes_of(kFinishedRound);
  if (write_now || !file_.begun() || pending_.size() >= kWorthAWrite) write_pending();
}

void Recorder::write_pending() {
  if (!file_.begun()) {
    file_.begin();
    truncated_ = !file_.write(0, header(first_ids_offset_) + all_ids() + spare_features());
  }
  write_records(pending_);
  pending_.clear();
}

void Recorder::write_records(std::string_view records) {
  if (truncated_) return;
  const std::uint64_t taken = end_ + trailer_bytes_;
  const std::uint64_t limit = file_.claim(taken + records.size());
  const std::size_t fits = whole_records_within(records, minus_or_zero(limit, taken));
  const bool written = file_.write(end_, records.substr(0, fits));
  if (written) end_ += fits;
  truncated_ = !written || fits < records.size();
}

void Recorder::finish(std::span<const std::uint64_t> lost) {
  for (const RecordedEvent& event : events_) {
    if (lost[position(event)] == 0 || event.ids.empty()) continue;
    const std::string body = bytes_of(lost[position(event)]);
    add(synthetic_record(PERF_RECORD_LOST_SAMPLES, body, -1, -1, event.ids.front()));
  }
  end_file();
}

void Recorder::end_file() {
  ended_ = true;
  write_pending();
  const std::string sections = feature_sections();
  const std::string trailer = sections + (ids_moved_ ? all_ids() : "");
  const bool whole = file_.write(end_, trailer);
  if (whole) file_.write(0, header(ids_moved_ ? end_ + sections.size() : first_ids_offset_));
  file_.close(end_ + (whole ? trailer.size() : 0));
  truncated_ = truncated_ || file_.error() != 0;
}

// Includes the attrs. At first it gives the records a size of 0, which marks an unfinished file.
std::string Recorder::header(std::uint64_t ids_offset) const {
  std::array<std::uint64_t, 4> bits{};
  const auto set = [&](unsigned bit) { bits[bit / 64] |= std::uint64_t{1} << bit % 64; };
  for (const auto& feature : features_) set(feature.first);
  if (truncated_) set(trace::PerfFeature::truncated);
  const trace::PerfSection spare{spare_offset_, data_offset_ - spare_offset_};
  std::string bytes = bytes_of(
      trace::PerfFileHeader{.magic = trace::load_bytes<std::uint64_t>(trace::kPerfMagic.data()),
                            .size = kFileHeaderBytes,
                            .attr_size = kAttrEntryBytes,
                            .attrs = {kFileHeaderBytes, first_ids_offset_ - kFileHeaderBytes},
                            .data = {data_offset_, end_ - data_offset_},
                            .spare = end_ == data_offset_ ? spare : trace::PerfSection{},
                            .features = bits});
  for (const RecordedEvent& event : events_) {
    const std::uint64_t size = event.ids.size() * sizeof(std::uint64_t);
    bytes += recorded_attr(event) + bytes_of(ids_offset, size);
    ids_offset += size;
  }
  return bytes;
}

std::string Recorder::all_ids() const {
  std::string bytes;
  for (const RecordedEvent& event : events_) {
    for (const std::uint64_t id : event.ids) bytes += bytes_of(id);
  }
  return bytes;
}

// Empty if it would take much of a small file's room from the records.
std::string Recorder::spare_features() const {
  std::string bytes(trace::kSpareFeaturesMagic);
  for (const auto& [bit, content] : features_) {
    bytes += bytes_of(std::uint64_t{bit}, std::uint64_t{content.size()}) + content;
  }
  bytes.resize((bytes.size() + 7) / 8 * 8);  // perf maps the records, so they must stay aligned.
  return bytes.size() <= file_.cap() / kCapPerSpareByte ? bytes : "";
}

// perf counts the header's bits to size the table, so the one for truncation has an entry too.
std::string Recorder::feature_sections() const {
  const std::uint64_t start = end_ + (features_.size() + 1) * sizeof(trace::PerfSection);
  std::string table;
  std::string sections;
  for (const auto& [bit, content] : features_) {
    table += bytes_of(start + sections.size(), std::uint64_t{content.size()});
    sections += content;
  }
  table += bytes_of(start + sections.size(), std::uint64_t{0});
  return table + sections;
}

std::optional<Diagnostic> Recorder::diagnostic() const {
  if (!truncated_) return std::nullopt;
  return file_.error() != 0 ? kRecordingIncomplete({file_.path()})
                            : kRecordingCapped({file_.path()}, file_.cap());
}

std::optional<std::string> Recorder::failure() const {
  if (file_.error() == 0) return std::nullopt;
  return system_error("cannot write the recording " + quote(file_.path()), file_.error()).what();
}

}  // namespace forge_stat::capture
