// Reads each stream with an iterator of its own, and merges them here. The library's own muxer
// would end them all at the first fault in one.

#include "trace/import/lttng/module/babeltrace.hpp"

#include <babeltrace2/babeltrace.h>

#include <algorithm>
#include <functional>
#include <queue>
#include <string>
#include <utility>
#include <vector>

#include "base/module.hpp"
#include "trace/import/lttng/module/message_writer.hpp"

namespace forge_stat::trace {
namespace {

// Empty if there is none. The first cause is the one nearest to the fault.
std::string take_library_error() {
  const bt_error* error = bt_current_thread_take_error();
  if (error == nullptr) return {};
  std::string reason = "no reason was given";
  if (bt_error_get_cause_count(error) > 0)
    reason = bt_error_cause_get_message(bt_error_borrow_cause_by_index(error, 0));
  bt_error_release(error);
  if (reason.starts_with("Cannot handle state")) return "an event is cut short or damaged";
  if (reason.starts_with("Cannot create trace")) return "its metadata or a packet is not valid";
  // The rest is addresses of the library's objects, or paths of our temporary files.
  return reason.substr(0, std::min(reason.find(": "), reason.find(" (`")));
}

// Without the clock's offset, this is CLOCK_MONOTONIC.
std::uint64_t nanoseconds(const bt_clock_snapshot* snapshot) {
  constexpr std::uint64_t kGigahertz = 1'000'000'000;
  const std::uint64_t cycles = bt_clock_snapshot_get_value(snapshot);
  const std::uint64_t hertz =
      bt_clock_class_get_frequency(bt_clock_snapshot_borrow_clock_class_const(snapshot));
  if (hertz == kGigahertz) return cycles;
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(cycles) * kGigahertz / hertz);
}

// The library's getters crash when they are asked for what a stream does not have.
bool has_times(const bt_stream_class* type) {
  return bt_stream_class_borrow_default_clock_class_const(type) != nullptr &&
         bt_stream_class_packets_have_beginning_default_clock_snapshot(type) != 0 &&
         bt_stream_class_packets_have_end_default_clock_snapshot(type) != 0;
}

std::int32_t cpu_of(const bt_packet* packet) {
  const bt_field* context = bt_packet_borrow_context_field_const(packet);
  if (context == nullptr) return -1;
  const bt_field* cpu = bt_field_structure_borrow_member_field_by_name_const(context, "cpu_id");
  if (cpu == nullptr || bt_field_get_class_type(cpu) != BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER)
    return -1;
  return static_cast<std::int32_t>(
      std::min<std::uint64_t>(bt_field_integer_unsigned_get_value(cpu), INT32_MAX));
}

// One CPU's part of one channel.
class Stream {
 public:
  Stream(CtfMessageWriter& writer, bool cut) : writer_(writer), cut_(cut) {}

  // Moves to the next thing that has a place in time: an event, a loss or the end.
  void advance() {
    while (fetch() && !arrive()) {
    }
  }

  // Writes that thing. Returns false if it was the end.
  bool write() {
    if (message_ == nullptr) {
      if (!damage_.empty()) writer_.status(CtfMessage::stream_damaged, cpu_, damage_);
      if (started_) writer_.gap(CtfMessage::not_recorded, cpu_, kCtfUnknown);
      return false;
    }
    const bt_message_type type = bt_message_get_type(message_);
    std::uint64_t count = 0;
    if (type == BT_MESSAGE_TYPE_EVENT) {
      writer_.event(bt_message_event_borrow_event_const(message_), cpu_, time_ns_);
    } else if (type == BT_MESSAGE_TYPE_DISCARDED_EVENTS) {
      if (bt_message_discarded_events_get_count(message_, &count) !=
          BT_PROPERTY_AVAILABILITY_AVAILABLE)
        count = kCtfUnknown;
      writer_.gap(CtfMessage::lost_events, cpu_,
                  nanoseconds(bt_message_discarded_events_borrow_end_default_clock_snapshot_const(
                      message_)),
                  count);
    } else {
      writer_.gap(CtfMessage::lost_packets, cpu_,
                  nanoseconds(bt_message_discarded_packets_borrow_end_default_clock_snapshot_const(
                      message_)));
    }
    return true;
  }

  [[nodiscard]] std::uint64_t time_ns() const { return time_ns_; }

  bt_message_iterator* iterator = nullptr;

 private:
  bool fetch() {
    bt_message_put_ref(std::exchange(message_, nullptr));
    if (batch_.empty() && damage_.empty()) {
      bt_message_array_const messages = nullptr;
      std::uint64_t count = 0;
      const auto status = bt_message_iterator_next(iterator, &messages, &count);
      if (status == BT_MESSAGE_ITERATOR_NEXT_STATUS_OK) batch_ = {messages, count};
      // Version 2.0 can leave an error beside good messages, and aborts at the next call if it
      // stays.
      damage_ = take_library_error();
      if (status < 0 && damage_.empty()) damage_ = "no reason was given";
    }
    if (batch_.empty()) {
      if (damage_.empty() && !cut_) time_ns_ = std::max(time_ns_, packet_end_ns_);
      return false;
    }
    message_ = batch_.front();
    batch_ = batch_.subspan(1);
    return true;
  }

  bool give_up(const char* reason) {
    damage_ = reason;
    message_ = nullptr;
    return true;
  }

  // Whether to stop at this message.
  bool arrive() {
    switch (bt_message_get_type(message_)) {
      case BT_MESSAGE_TYPE_EVENT: {
        const std::uint64_t ns =
            nanoseconds(bt_message_event_borrow_default_clock_snapshot_const(message_));
        if (ns < event_ns_) return give_up("its time goes backwards");
        time_ns_ = event_ns_ = ns;
        return true;
      }
      case BT_MESSAGE_TYPE_STREAM_BEGINNING: {
        const bt_stream* stream = bt_message_stream_beginning_borrow_stream_const(message_);
        if (!has_times(bt_stream_borrow_class_const(stream))) return give_up("it has no times");
        writer_.environment(bt_stream_borrow_trace_const(stream));
        return false;
      }
      case BT_MESSAGE_TYPE_PACKET_BEGINNING:
        cpu_ = cpu_of(bt_message_packet_beginning_borrow_packet_const(message_));
        if (std::exchange(started_, true)) return false;
        writer_.gap(
            CtfMessage::not_recorded, cpu_,
            nanoseconds(bt_message_packet_beginning_borrow_default_clock_snapshot_const(message_)));
        if (early_loss_until_ns_ > 0)
          writer_.gap(CtfMessage::lost_events, cpu_, early_loss_until_ns_, kCtfUnknown);
        return false;
      case BT_MESSAGE_TYPE_PACKET_END:
        packet_end_ns_ =
            nanoseconds(bt_message_packet_end_borrow_default_clock_snapshot_const(message_));
        return false;
      case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
        if (started_) break;
        early_loss_until_ns_ = nanoseconds(
            bt_message_discarded_events_borrow_end_default_clock_snapshot_const(message_));
        return false;
      case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
        break;
      default:
        return false;
    }
    time_ns_ = std::max(time_ns_, packet_end_ns_);  // A loss begins where the last packet ended.
    return true;
  }

  CtfMessageWriter& writer_;
  bool cut_;
  std::span<const bt_message*> batch_;
  const bt_message* message_ = nullptr;  // Null at the end.
  std::uint64_t time_ns_ = 0;
  std::uint64_t event_ns_ = 0;
  std::uint64_t packet_end_ns_ = 0;
  std::uint64_t early_loss_until_ns_ = 0;  // Announced before the first packet names the CPU.
  std::int32_t cpu_ = -1;
  bool started_ = false;
  std::string damage_;
};

void merge_streams(std::vector<Stream>& streams) {
  using Entry = std::pair<std::uint64_t, Stream*>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> earliest;
  for (Stream& stream : streams) {
    stream.advance();
    earliest.emplace(stream.time_ns(), &stream);
  }
  while (!earliest.empty()) {
    Stream* stream = earliest.top().second;
    earliest.pop();
    if (!stream->write()) continue;
    stream->advance();
    earliest.emplace(stream->time_ns(), stream);
  }
}

struct SinkData {
  Stream* stream;
  std::vector<Stream>* all;
};

// Each stream needs a sink to get an iterator. The first sink that runs does the work of all.
bool add_sink(bt_graph* graph, const bt_port_output* port, const std::string& name,
              SinkData& data) {
  const auto keep_iterator = [](bt_message_iterator* iterator, void* own) {
    static_cast<SinkData*>(own)->stream->iterator = iterator;
    return BT_GRAPH_SIMPLE_SINK_COMPONENT_INITIALIZE_FUNC_STATUS_OK;
  };
  const auto consume = [](bt_message_iterator* /*iterator*/, void* own) {
    merge_streams(*static_cast<SinkData*>(own)->all);
    return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
  };
  const bt_component_sink* sink = nullptr;
  return bt_graph_add_simple_sink_component(graph, name.c_str(), keep_iterator, consume, nullptr,
                                            &data, &sink) == BT_GRAPH_ADD_COMPONENT_STATUS_OK &&
         bt_graph_connect_ports(graph, port,
                                bt_component_sink_borrow_input_port_by_index_const(sink, 0),
                                nullptr) == BT_GRAPH_CONNECT_PORTS_STATUS_OK;
}

const bt_component_class_source* find_ctf_source() {
  const bt_plugin* plugin = nullptr;
  // In BABELTRACE_PLUGIN_PATH, not in the user's folder, in the system's, and among the built-in.
  if (bt_plugin_find("ctf", BT_TRUE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE, &plugin) !=
      BT_PLUGIN_FIND_STATUS_OK)
    return nullptr;
  return bt_plugin_borrow_source_component_class_by_name_const(plugin, "fs");
}

bool run_graph(const BabeltraceModule::Request& request, const bt_component_class_source* ctf,
               CtfMessageWriter& writer) {
  bt_value* parameters = bt_value_map_create();
  bt_value* inputs = nullptr;
  bt_value_map_insert_empty_array_entry(parameters, "inputs", &inputs);
  for (const char* folder : request.folders) bt_value_array_append_string_element(inputs, folder);

  bt_graph* graph = bt_graph_create(request.ctf2 ? 1 : 0);
  const bt_component_source* source = nullptr;
  if (bt_graph_add_source_component(graph, ctf, "source", parameters, BT_LOGGING_LEVEL_NONE,
                                    &source) != BT_GRAPH_ADD_COMPONENT_STATUS_OK)
    return false;
  std::vector<Stream> streams(bt_component_source_get_output_port_count(source),
                              Stream(writer, request.cut));
  std::vector<SinkData> sinks(streams.size());
  for (std::size_t i = 0; i < streams.size(); ++i) {
    sinks[i] = {&streams[i], &streams};
    if (!add_sink(graph, bt_component_source_borrow_output_port_by_index_const(source, i),
                  std::to_string(i), sinks[i]))
      return false;
  }
  return bt_graph_run_once(graph) == BT_GRAPH_RUN_ONCE_STATUS_OK;
}

void decode_ctf(const BabeltraceModule::Request& request) {
  CtfMessageWriter writer(request.pipe);
  bt_logging_set_global_level(BT_LOGGING_LEVEL_NONE);
  const bt_component_class_source* ctf = find_ctf_source();
  if (ctf == nullptr) {
    writer.status(CtfMessage::failed, -1, "its ctf plug-in is not installed");
  } else if (run_graph(request, ctf, writer)) {
    writer.status(CtfMessage::finished);
  } else {
    writer.status(CtfMessage::failed, -1, take_library_error());
  }
}

// CTF 2 came with version 1 of the protocol between the library's components.
bool library_reads_ctf2() { return bt_get_maximal_mip_version() >= 1; }

constexpr BabeltraceModule kBabeltraceModule{library_reads_ctf2, decode_ctf};

}  // namespace

FORGE_STAT_EXPORT_MODULE(kBabeltraceModule);

}  // namespace forge_stat::trace
