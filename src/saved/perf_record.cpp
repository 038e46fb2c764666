#include <algorithm>
#include <map>
#include <set>

#include "base/escape.hpp"
#include "base/text.hpp"
#include "report/saved/saved_result.hpp"
#include "saved/perf_files.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/import/perf_data/metadata.hpp"
#include "trace/perf_format.hpp"

namespace forge_stat::saved {
namespace {

using trace::ByteCursor;
using trace::PerfFeature;
using trace::ToolRecord;

constexpr std::uint32_t kStatRecord = 76;
constexpr std::uint32_t kStatRoundRecord = 77;
constexpr std::uint32_t kAnyCpu = UINT32_MAX;
constexpr std::size_t kMaxRecordedRows = 1'000'000;

// The totals of one counter so far.
struct StatReading {
  std::uint64_t value = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;
};

struct RecordedEvent {
  std::string name;
  std::string unit;
  double scale = 1;
  // By CPU and thread: the latest readings, and those at the end of the last interval.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::pair<StatReading, StatReading>> readings;
};

std::string sized_text(ByteCursor& cursor) {
  return std::string(trace::before_nul(cursor.bytes(cursor.u32())));
}

class StatRecordReader {
 public:
  explicit StatRecordReader(std::string_view bytes) : bytes_(bytes) {}

  Saved read() {
    ByteCursor start(bytes_);
    if (start.bytes(8) != trace::kPerfMagic)
      throw Error(
          "this perf.data is from a big-endian machine: give what `perf stat report -x,` prints");
    start.u64() == 16 ? read_records(start.rest()) : read_file_form();
    if (!configured_) throw Error("it is a recording of samples, which `forge-stat analyze` reads");
    if (last_round_ns_ == 0) throw Error("it is cut short: perf did not finish writing its counts");

    Result& result = saved_.result;
    result.origin = Origin::perf_record;
    result.table = table_since(false);
    result.table.elapsed_ns = last_round_ns_;
    result.diagnostics = diagnose_rows(result.table.rows);
    // A pipe does not say how many CPUs the machine has.
    const bool all = result.machine.cpus == 0 || cpus_.size() == result.machine.cpus;
    if (!cpus_.empty()) result.scope.cpus = all ? CpuSet() : CpuSet({cpus_.begin(), cpus_.end()});
    // In a file, the names come after the records.
    for (SavedInterval& interval : saved_.intervals) {
      for (Row& row : interval.table.rows)
        row.key = report::key_from_label(events_[row.event].name);
    }
    return std::move(saved_);
  }

 private:
  [[nodiscard]] std::string_view section(trace::PerfSection extent) const {
    if (!extent.within(bytes_.size())) throw Error("it is cut short, or damaged");
    return bytes_.substr(extent.offset, extent.size);
  }

  void read_file_form() {
    const auto header =
        ByteCursor(section({0, sizeof(trace::PerfFileHeader)})).read<trace::PerfFileHeader>();
    if (header.data.size == 0) throw Error("it is cut short: perf did not finish writing it");
    if (((header.features[0] >> PerfFeature::counts_only) & 1) == 0) return;
    if (header.attr_size <= sizeof(trace::PerfSection)) throw Error("its header is damaged");
    for (ByteCursor attrs(section(header.attrs)); !attrs.rest().empty();) {
      const std::string_view attr = attrs.bytes(header.attr_size - sizeof(trace::PerfSection));
      add_event(attr, section(attrs.read<trace::PerfSection>()));
    }
    read_records(section(header.data));
    ByteCursor features(bytes_.substr(header.data.offset + header.data.size));
    for (std::uint64_t feature = 0; feature <= PerfFeature::event_descriptions; ++feature) {
      if (((header.features[0] >> feature) & 1) == 0) continue;
      const auto extent = features.read<trace::PerfSection>();
      if (!features.ok()) throw Error("it is cut short, before the names of its events");
      read_feature(feature, ByteCursor(section(extent)));
    }
  }

  void add_event(std::string_view attr_bytes, std::string_view ids) {
    perf_event_attr attr{};
    ids_ += ids.size() / 8 + 1;
    if (attr_bytes.size() < PERF_ATTR_SIZE_VER0 || ids_ > kMaxRecordedRows)
      throw Error("its list of events is damaged, or too long");
    attr_bytes.copy(reinterpret_cast<char*>(&attr), sizeof attr);
    for (ByteCursor cursor(ids); cursor.rest().size() >= 8;)
      event_of_[cursor.u64()] = events_.size();
    events_.push_back({trace::default_event_name(attr)});
  }

  void read_feature(std::uint64_t feature, ByteCursor cursor) {
    Result& result = saved_.result;
    if (feature == PerfFeature::host_name) result.machine.place.host = sized_text(cursor);
    if (feature == PerfFeature::os_release) result.machine.kernel = sized_text(cursor);
    if (feature == PerfFeature::cpu_description) result.machine.cpu = sized_text(cursor);
    if (feature == PerfFeature::cpu_count) result.machine.cpus = cursor.u64() >> 32;  // Online.
    if (feature == PerfFeature::command_line) {
      Names all;
      for (std::uint32_t left = cursor.u32(); left > 0 && cursor.ok(); --left)
        all.push_back(sized_text(cursor));
      const auto dashes = std::ranges::find(all, "--");
      result.command.assign(dashes == all.end() ? all.begin() : dashes + 1, all.end());
      result.title = join(result.command, " ");
    }
    if (feature != PerfFeature::event_descriptions) return;
    const std::uint32_t count = cursor.u32();
    const std::uint32_t attr_size = cursor.u32();
    for (RecordedEvent& event : events_) {
      cursor.bytes(attr_size);
      const std::uint32_t ids = cursor.u32();
      event.name = sized_text(cursor);
      cursor.array(ids, 8);
    }
    if (!cursor.ok() || count != events_.size()) throw Error("its list of event names is damaged");
  }

  void read_records(std::string_view records) {
    for (ByteCursor all(records); !all.rest().empty();) {
      const auto header = all.read<perf_event_header>();
      ByteCursor body(all.bytes(header.size - sizeof header));
      if (!all.ok()) throw Error("it is cut short, or a record is damaged");
      if (header.type == PERF_RECORD_SAMPLE || header.type == ToolRecord::tracing_data) {
        if (!configured_ && header.type == PERF_RECORD_SAMPLE) return;
        if (header.type == ToolRecord::tracing_data) all.bytes(body.u32());
      }
      if (header.type == ToolRecord::attr) {
        const auto size = static_cast<std::uint32_t>(ByteCursor(body.rest()).u64() >> 32);
        const std::string_view attr = body.bytes(size);
        add_event(attr, body.rest());
      }
      if (header.type == ToolRecord::event_update) update_event(body);
      if (header.type == ToolRecord::stat_config) configure(body);
      if (header.type == kStatRecord) add_reading(body);
      if (header.type == kStatRoundRecord) end_round(body);
      if (!body.ok()) throw Error("a record is damaged");
    }
  }

  RecordedEvent* event_with_id(std::uint64_t id) {
    const auto found = event_of_.find(id);
    return found != event_of_.end() ? &events_[found->second] : nullptr;
  }

  void update_event(ByteCursor& body) {
    const std::uint64_t what = body.u64();
    RecordedEvent* event = event_with_id(body.u64());
    if (event == nullptr) return;
    if (what == 0) event->unit = trace::before_nul(body.rest());
    if (what == 1) event->scale = body.read<double>();
    if (what == 2) event->name = trace::before_nul(body.rest());
    if (!(event->scale > 0 && event->scale < 1e30)) throw Error("an event's scale is damaged");
  }

  void configure(ByteCursor& body) {
    configured_ = true;
    for (std::uint64_t left = body.u64(); left > 0 && body.ok(); --left) {
      const std::uint64_t term = body.u64();
      const std::uint64_t value = body.u64();
      // The other modes of aggregation need the topology, and their numbers differ by version.
      if (term == 0) by_cpu_ = value == 0;
      if (term == 2) saved_.result.scope.unscaled = value == 0;
    }
  }

  void add_reading(ByteCursor& body) {
    RecordedEvent* event = event_with_id(body.u64());
    const std::uint32_t cpu = body.u32();
    const std::uint32_t thread = body.u32();
    if (event == nullptr || (cpu != kAnyCpu && cpu > CpuSet::kMaxCpu))
      throw Error("a count belongs to no event or CPU of the file");
    event->readings[{cpu, thread}].first = body.read<StatReading>();
    if (cpu != kAnyCpu) cpus_.insert(static_cast<int>(cpu));
  }

  void end_round(ByteCursor& body) {
    const bool is_interval = body.u64() == 0;
    const std::uint64_t time_ns = std::max(body.u64(), last_round_ns_);
    if (is_interval) {
      saved_.intervals.push_back({time_ns, table_since(true)});
      saved_.intervals.back().table.elapsed_ns = time_ns - last_round_ns_;
      for (RecordedEvent& event : events_) {
        for (auto& [location, reading] : event.readings) reading.second = reading.first;
      }
    }
    last_round_ns_ = time_ns;
  }

  Table table_since(bool last_interval) {
    Table table;
    for (std::size_t index = 0; index < events_.size(); ++index) {
      const RecordedEvent& event = events_[index];
      std::map<std::uint32_t, std::vector<StatReading>> by_row;
      for (const auto& [location, reading] : event.readings) {
        const StatReading& now = reading.first;
        const StatReading before = last_interval ? reading.second : StatReading();
        by_row[by_cpu_ ? location.first : kAnyCpu].push_back({now.value - before.value,
                                                              now.enabled_ns - before.enabled_ns,
                                                              now.running_ns - before.running_ns});
      }
      if (by_row.empty()) by_row[kAnyCpu];
      for (const auto& [cpu, readings] : by_row) {
        Row& row = table.rows.emplace_back(row_of(event, readings));
        row.event = index;
        if (cpu != kAnyCpu) row.aggregate = {fmt::format("CPU{}", cpu), 1};
      }
      work_ += by_row.size() + event.readings.size() / 64;
      if (work_ > kMaxRecordedRows)
        throw Error(fmt::format("it has more than {} rows", kMaxRecordedRows));
    }
    return table;
  }

  [[nodiscard]] Row row_of(const RecordedEvent& event,
                           const std::vector<StatReading>& readings) const {
    Row row;
    row.key = report::key_from_label(event.name);
    const bool is_clock = event.unit == "msec";
    row.unit = is_clock ? "ns" : event.unit;
    row.count.status = readings.empty() ? Status::not_supported : Status::not_counted;
    std::optional<long double> sum;
    for (const StatReading& reading : readings) {
      row.count.raw += reading.value;
      row.count.enabled_ns += reading.enabled_ns;
      row.count.running_ns += reading.running_ns;
      if (reading.running_ns == 0) continue;
      sum = sum.value_or(0) +
            (saved_.result.scope.unscaled
                 ? reading.value
                 : scale_count(reading.value, reading.enabled_ns, reading.running_ns));
    }
    if (sum && !is_clock) *sum *= event.scale;
    if (!sum) row.reason = readings.empty() ? "perf could not open it" : "it never ran";
    report::set_runs(row, {sum});
    return row;
  }

  std::string_view bytes_;
  Saved saved_;
  std::vector<RecordedEvent> events_;
  std::map<std::uint64_t, std::size_t> event_of_;  // By the id of each of its counters.
  std::set<int> cpus_;
  std::size_t ids_ = 0;
  std::size_t work_ = 0;
  std::uint64_t last_round_ns_ = 0;
  bool configured_ = false;
  bool by_cpu_ = false;
};

}  // namespace

Saved parse_perf_record(std::string_view bytes) { return StatRecordReader(bytes).read(); }

}  // namespace forge_stat::saved
