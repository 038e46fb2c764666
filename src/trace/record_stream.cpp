#include "trace/record_stream.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <utility>

#include "base/error.hpp"
#include "base/format.hpp"
#include "result/codes.hpp"
#include "trace/mapping_records.hpp"
#include "trace/orderer.hpp"
#include "trace/perf_format.hpp"
#include "trace/sample_expander.hpp"
#include "trace/sample_layout.hpp"

namespace forge_stat::trace {
namespace {

constexpr std::uint32_t kLastKernelRecord = 22;       // Deferred call chains.
constexpr std::uint16_t kDroppedByFilter = 1U << 15;  // In LOST_SAMPLES: dropped on purpose.
constexpr std::size_t kPrefetchBytes = 4096;

constexpr Code<Names> kMembersRead{
    "members_read", Severity::note,
    "{} had a sample wherever the count had grown since the last sample of the group's leader, so "
    "one sample can stand for many events"};

std::uint64_t saturating_add(std::uint64_t a, std::uint64_t b) {
  return a + std::min(b, UINT64_MAX - a);
}

void diagnose_if_any(std::uint64_t count, const Code<std::uint64_t>& code, TraceFacts& facts) {
  if (count > 0) facts.diagnostics.push_back(code(count));
}

}  // namespace

class RecordStream::Decoder {
 public:
  explicit Decoder(Sink& sink)
      : takes_mappings_(sink.needs_details()),
        expander_(sink, [this](std::uint64_t id) { return type_of(id); }),
        sink_(&sink) {
    choose_path(sink.needs_details(), sink.needs_order());
  }

 private:
  friend class RecordStream;

  struct StreamEvent {
    SampleLayout layout;
    bool payload_wanted = false;
    std::uint64_t samples = 0;
    alignas(kCacheLine) EventType type;  // The sink's thread reads it, while `samples` is written.
    bool precise = false;
    bool overwritten = false;
    std::uint64_t lost_in_rings = 0;  // Its share of the losses in PERF_RECORD_LOST.
    std::uint64_t lost_in_hardware = 0;
  };

  const EventType* type_of(std::uint64_t id) {
    const StreamEvent* event = event_of(id);
    return event != nullptr ? &event->type : nullptr;
  }

  void choose_path(bool expands, bool ordered) {
    if (orderer_) orderer_->flush();
    expands_ = expands;
    if (expands) sink_ = &expander_;
    if (ordered) orderer_.emplace(*sink_);
  }

  Sink& settled_sink() {
    if (orderer_) orderer_->settle();
    return *sink_;
  }

  struct CachedId {
    std::uint64_t id = 0;
    StreamEvent* event = nullptr;
  };

  // The kernel hands out ids in sequence, so their low bits seldom collide.
  StreamEvent* event_of(std::uint64_t id) {
    CachedId& known = id_cache_[id % id_cache_.size()];
    if (known.id != id || known.event == nullptr) known = {id, look_up(id)};
    return known.event;
  }

  [[gnu::noinline]] StreamEvent* look_up(std::uint64_t id) const {
    const auto found = ids_.find(id);
    return found != ids_.end() ? found->second : nullptr;
  }

  StreamEvent* event_of_sample(std::string_view body) {
    if (only_event_ != nullptr) return only_event_;
    if (body.size() < std::uint64_t{sample_id_offset_} + sizeof(std::uint64_t)) return nullptr;
    return event_of(load_bytes<std::uint64_t>(body.data() + sample_id_offset_));
  }

  StreamEvent* event_of_trailer(std::string_view body) {
    if (only_event_ != nullptr || events_.empty()) return only_event_;
    const std::uint32_t back = events_.front()->layout.trailer_id_from_end();
    if (back > body.size()) return nullptr;
    return event_of(load_bytes<std::uint64_t>(body.data() + body.size() - back));
  }

  void take_sample(std::uint16_t misc, std::string_view body, Record& record) {
    StreamEvent* event = event_of_sample(body);
    if (event == nullptr) {
      ++samples_without_event_;
    } else if (!event->layout.read_sample(body, record)) {
      ++damaged_;
    } else {
      ++event->samples;
      record.event = &event->type;
      if (expands_) {
        record.payload = body;
        record.in_guest = (misc & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_GUEST_KERNEL;
      }
      if (!orderer_) return sink_->take(record);
      if (record.time_ns == 0) return settled_sink().take(record);
      if (!event->payload_wanted && !expands_) record.payload = {};
      orderer_->add_sample(record);
    }
  }

  [[gnu::noinline]] void take_other(const perf_event_header& header, std::string_view body) {
    switch (header.type) {
      case PERF_RECORD_COMM:
      case PERF_RECORD_FORK:
      case PERF_RECORD_EXIT:
      case PERF_RECORD_LOST:
      case PERF_RECORD_LOST_SAMPLES:
      case PERF_RECORD_SWITCH:
      case PERF_RECORD_SWITCH_CPU_WIDE:
        if (!take_sideband(header, body)) ++damaged_;
        break;
      case PERF_RECORD_MMAP:
      case PERF_RECORD_MMAP2:
        if (takes_mappings_ && !take_sideband(header, body)) ++damaged_;
        break;
      case PERF_RECORD_THROTTLE:
        ++throttles_;
        break;
      default:
        if (header.type == 0 || header.type > kLastKernelRecord) ++unknown_types_;
    }
  }

  bool take_sideband(const perf_event_header& header, std::string_view body) {
    if (events_.empty()) return false;
    // The records that perf synthesises for existing tasks have a trailer of zeros, in the layout
    // of the first event.
    StreamEvent* owner = event_of_trailer(body);
    Record record;
    if (!(owner != nullptr ? *owner : *events_.front()).layout.read_trailer(body, record)) {
      return false;
    }
    if (record.time_ns == 0) record.cpu = -1;

    ByteCursor cursor(body);
    if (header.type == PERF_RECORD_LOST_SAMPLES) {
      const std::uint64_t count = cursor.u64();
      if (count != 0 || (header.misc != kPausedMark && header.misc != kResumedMark)) {
        if ((header.misc & kDroppedByFilter) == 0) count_lost_samples(owner, record, count);
        return cursor.ok();
      }
      record.kind = header.misc == kPausedMark ? Record::Kind::paused : Record::Kind::resumed;
      record.cpu = -1;
    } else if (header.type == PERF_RECORD_MMAP || header.type == PERF_RECORD_MMAP2) {
      if (!mappings_.read(header, body, record)) return false;
      if (record.kind != Record::Kind::mapping) return true;
    } else {
      read_sideband(header, cursor, record);
    }
    if (!cursor.ok()) return false;
    if (orderer_ && record.time_ns != 0) {
      orderer_->add_other(record);
    } else if (record.kind == Record::Kind::mapping) {
      settled_sink().take_mapping(MappingRecords::mapping_in(record));
    } else {
      settled_sink().take(record);
    }
    return true;
  }

  void read_sideband(const perf_event_header& header, ByteCursor& cursor, Record& record) {
    if (header.type == PERF_RECORD_COMM) {
      record.kind = Record::Kind::comm;
      record.exec = (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0;
      record.pid = cursor.read<std::int32_t>();
      record.tid = cursor.read<std::int32_t>();
      record.comm = before_nul(cursor.rest());
    } else if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT) {
      record.kind = header.type == PERF_RECORD_FORK ? Record::Kind::fork : Record::Kind::exit;
      record.pid = cursor.read<std::int32_t>();
      record.parent_pid = cursor.read<std::int32_t>();
      record.tid = cursor.read<std::int32_t>();
      record.parent_tid = cursor.read<std::int32_t>();
      const std::uint64_t time_ns = cursor.u64();
      if (record.time_ns == 0) record.time_ns = time_ns;
    } else if (header.type == PERF_RECORD_LOST) {
      record.kind = Record::Kind::lost;
      cursor.u64();  // The event that next had room, which need not be one that lost anything.
      ring_loss_total_ = saturating_add(ring_loss_total_, cursor.u64());
    } else {
      const bool out = (header.misc & PERF_RECORD_MISC_SWITCH_OUT) != 0;
      record.kind = out ? Record::Kind::switch_out : Record::Kind::switch_in;
      record.preempted = out && (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0;
    }
  }

  // The kernel writes this record when precise sampling drops samples, which never reach a ring.
  // A recorder writes it at the end, with no time, to say whose the rings' losses were.
  void count_lost_samples(StreamEvent* owner, const Record& record, std::uint64_t count) {
    if (owner != nullptr && owner->precise && record.time_ns != 0) {
      owner->lost_in_hardware = saturating_add(owner->lost_in_hardware, count);
      lost_in_hardware_ = saturating_add(lost_in_hardware_, count);
      return;
    }
    event_loss_total_ = saturating_add(event_loss_total_, count);
    if (owner == nullptr) return;
    owner->lost_in_rings = saturating_add(owner->lost_in_rings, count);
    attributed_loss_ = saturating_add(attributed_loss_, count);
  }

  // Both totals count the same records, but the rings' own misses what was lost at the very end.
  [[nodiscard]] std::uint64_t lost_in_rings() const {
    return std::max(ring_loss_total_, event_loss_total_);
  }

  bool takes_mappings_;
  MappingRecords mappings_;
  bool expands_ = false;
  SampleExpander expander_;
  Sink* sink_;
  std::vector<std::unique_ptr<StreamEvent>> events_;
  std::optional<Orderer> orderer_;  // Its thread must end before the events go.
  StreamEvent* only_event_ = nullptr;
  std::uint32_t sample_id_offset_ = SampleLayout::kAbsent;
  std::map<std::uint64_t, StreamEvent*> ids_;
  std::size_t ids_added_ = 0;
  std::array<CachedId, 4096> id_cache_;

  std::uint64_t ring_loss_total_ = 0;   // From PERF_RECORD_LOST.
  std::uint64_t event_loss_total_ = 0;  // From PERF_RECORD_LOST_SAMPLES.
  std::uint64_t attributed_loss_ = 0;
  std::uint64_t lost_in_hardware_ = 0;
  std::uint64_t throttles_ = 0;
  std::uint64_t unknown_types_ = 0;
  std::uint64_t samples_without_event_ = 0;
  std::uint64_t damaged_ = 0;
};

RecordStream::RecordStream(Sink& sink) : decoder_(std::make_unique<Decoder>(sink)) {}

RecordStream::~RecordStream() = default;

// The expander looks ids up in the decoder, so it must stay on this thread.
void RecordStream::allow_second_thread() {
  if (decoder_->orderer_ && !decoder_->expands_) decoder_->orderer_->allow_second_thread();
}

std::size_t RecordStream::add_event(const perf_event_attr& attr, std::span<const std::uint64_t> ids,
                                    EventType type) {
  Decoder& decoder = *decoder_;
  const std::size_t index = decoder.events_.size();
  if (index == kMaxEvents) throw Error(fmt::format("there are more than {} events", kMaxEvents));
  const SampleLayout layout(attr);
  if (index > 0 && (layout.sample_id_offset() != decoder.sample_id_offset_ ||
                    layout.sample_id_offset() == SampleLayout::kAbsent)) {
    throw Error("the events' samples cannot be told apart: they have no id in a common place");
  }
  type.index = index;
  type.clock = attr.type == PERF_TYPE_SOFTWARE && attr.config <= PERF_COUNT_SW_TASK_CLOCK;
  using Event = Decoder::StreamEvent;
  Event& event = *decoder.events_.emplace_back(
      std::make_unique<Event>(Event{.layout = layout,
                                    .type = std::move(type),
                                    .precise = attr.precise_ip != 0,
                                    .overwritten = attr.write_backward != 0}));
  decoder.sample_id_offset_ = layout.sample_id_offset();
  decoder.only_event_ = index == 0 ? &event : nullptr;
  add_ids(index, ids);
  decoder.expander_.add_event(attr);
  if (SampleExpander::is_needed_for(attr)) {
    // The gain of a count is known only in order of time, and some rings are read newest first.
    decoder.choose_path(true, decoder.orderer_ || (attr.sample_type & PERF_SAMPLE_READ) != 0);
  }
  event.payload_wanted = decoder.settled_sink().declare(event.type);
  return index;
}

void RecordStream::add_ids(std::size_t event, std::span<const std::uint64_t> ids) {
  Decoder& decoder = *decoder_;
  decoder.ids_added_ += ids.size();
  if (decoder.ids_added_ > kMaxIds) {
    throw Error(fmt::format("the events have more than {} ids", kMaxIds));
  }
  for (const std::uint64_t id : ids) {
    decoder.ids_[id] = decoder.events_.at(event).get();
    decoder.id_cache_[id % decoder.id_cache_.size()] = {};
  }
}

bool RecordStream::takes_mappings() const { return decoder_->takes_mappings_; }

void RecordStream::add_build_ids(std::string_view entries) {
  decoder_->mappings_.add_build_ids(entries);
}

std::size_t RecordStream::push(std::string_view bytes) {
  Decoder& decoder = *decoder_;
  Record sample;
  std::string_view rest = bytes;
  while (rest.size() >= sizeof(perf_event_header)) {
    // A mapped file is not in the cache, and each record's place depends on the one before.
    __builtin_prefetch(rest.data() + kPrefetchBytes);
    __builtin_prefetch(rest.data() + kPrefetchBytes + kCacheLine);
    const auto header = load_bytes<perf_event_header>(rest.data());
    if (header.size < sizeof(header) || header.size > rest.size()) break;
    const std::string_view body(rest.data() + sizeof(header), header.size - sizeof(header));
    if (header.type == PERF_RECORD_SAMPLE) {
      decoder.take_sample(header.misc, body, sample);
    } else if (header.type < ToolRecord::first) {
      decoder.take_other(load_bytes<perf_event_header>(rest.data()), body);
    } else {
      break;
    }
    rest.remove_prefix(header.size);
  }
  return bytes.size() - rest.size();
}

void RecordStream::finish_round() {
  if (decoder_->orderer_) decoder_->orderer_->finish_round();
}

void RecordStream::deliver_until(std::uint64_t time_ns) {
  if (decoder_->orderer_) decoder_->orderer_->deliver(time_ns);
}

std::uint64_t RecordStream::last_time() const {
  return decoder_->orderer_ ? decoder_->orderer_->last_time() : 0;
}

void RecordStream::flush() {
  if (decoder_->orderer_) decoder_->orderer_->flush();
}

std::size_t RecordStream::events() const { return decoder_->events_.size(); }

std::uint64_t RecordStream::samples(std::size_t event) const {
  return decoder_->events_.at(event)->samples;
}

std::uint64_t RecordStream::lost() const {
  return saturating_add(decoder_->lost_in_rings(), decoder_->lost_in_hardware_);
}

void RecordStream::report_loss(TraceFacts& facts) const {
  const Decoder& decoder = *decoder_;
  const bool attributed = decoder.attributed_loss_ == decoder.lost_in_rings();
  facts.lost = lost();
  facts.events.resize(std::max(facts.events.size(), decoder.events_.size()));
  for (const auto& event : decoder.events_) {
    std::optional<std::uint64_t>& own = facts.events[event->type.index].lost;
    if (decoder.only_event_ != nullptr) {
      own = facts.lost;
    } else if (attributed) {
      own = saturating_add(event->lost_in_rings, event->lost_in_hardware);
    } else {
      own.reset();
    }
    if (!event->overwritten) continue;
    own.reset();
    facts.hides_loss = true;
    add_unique(facts.diagnostics, kRingsOverwritten());
  }
  diagnose_if_any(decoder.lost_in_rings(), kRecordedRingOverflow, facts);
  diagnose_if_any(decoder.lost_in_hardware_, kSamplesDropped, facts);
}

void RecordStream::report_flaws(TraceFacts& facts) const {
  const Decoder& decoder = *decoder_;
  diagnose_if_any(decoder.unknown_types_, kUnknownKernelRecords, facts);
  diagnose_if_any(decoder.samples_without_event_, kStraySamples, facts);
  diagnose_if_any(decoder.damaged_, kDamagedRecords, facts);
  diagnose_if_any(decoder.throttles_, kThrottled, facts);
  facts.hides_times = std::ranges::any_of(decoder.events_, [](const auto& event) {
    return event->samples > 0 && !event->layout.has_time();
  });
  Names members;
  for (const auto& [index, event] : decoder.expander_.members()) members.push_back(event->name);
  if (!members.empty()) facts.diagnostics.push_back(kMembersRead(members));
  const std::uint64_t late = decoder.orderer_ ? decoder.orderer_->late() : 0;
  if (late == 0) return;
  facts.diagnostics.push_back(decoder.orderer_->overflowed()
                                  ? kOrderingOverflow(Orderer::kMaxHeldBytes >> 20, late)
                                  : kLateRecords(late));
}

}  // namespace forge_stat::trace
