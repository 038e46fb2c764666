// The fields' numbers are those of proto/profile.proto in github.com/google/pprof.
#include "base/escape.hpp"
#include "report/flamegraph/flame_graph.hpp"

namespace forge_stat::report {
namespace {

// Protocol Buffers' two wire types that the format uses, which do not justify the library.
class ProtoMessage {
 public:
  // A value of a packed list.
  void append(std::uint64_t value) {
    for (; value >= 128; value >>= 7) bytes_ += static_cast<char>(value | 128);
    bytes_ += static_cast<char>(value);
  }

  ProtoMessage& add(unsigned field, std::uint64_t value) {
    append(field << 3);
    append(value);
    return *this;
  }

  ProtoMessage& add(unsigned field, std::string_view bytes) {
    append(field << 3 | 2);
    append(bytes.size());
    bytes_ += bytes;
    return *this;
  }

  ProtoMessage& add(unsigned field, const ProtoMessage& inner) { return add(field, inner.bytes()); }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

class PprofWriter {
 public:
  PprofWriter(const FlameGraph& graph, const ByteOutput& output) : graph_(graph), output_(output) {}

  void write() {
    text("");
    for (std::size_t i = 0; i < graph_.functions.size(); ++i) write_function(i);
    for (std::size_t i = 0; i < graph_.events.size(); ++i) write_event(i);
    // Otherwise pprof would start with the last.
    if (!graph_.events.empty()) put(kDefaultSampleType, text(graph_.events.front().name));
  }

 private:
  static constexpr unsigned kSampleType = 1, kSample = 2, kMapping = 3, kLocation = 4,
                            kFunction = 5, kString = 6, kDefaultSampleType = 14;

  template <typename Value>
  void put(unsigned field, const Value& value) {
    output_(ProtoMessage().add(field, value).bytes());
  }

  // Its index in the table of strings.
  std::uint64_t text(const std::string& value) {
    const auto [entry, added] = texts_.try_emplace(value, texts_.size());
    if (added) put(kString, std::string_view(printable(value)));
    return entry->second;
  }

  // A mapping says that it has its names and lines, so that pprof does not read the file again.
  std::uint64_t mapping(const std::string& object) {
    const auto [entry, added] = mappings_.try_emplace(object, mappings_.size() + 1);
    if (added) {
      constexpr unsigned kId = 1, kFile = 5, kHasFunctions = 7, kHasFiles = 8, kHasLines = 9;
      ProtoMessage message;
      message.add(kId, entry->second).add(kFile, text(object));
      put(kMapping, message.add(kHasFunctions, 1).add(kHasFiles, 1).add(kHasLines, 1));
    }
    return entry->second;
  }

  // A function and its one location have the same id, which may not be 0.
  void write_function(std::size_t position) {
    constexpr unsigned kId = 1, kName = 2, kFile = 4, kStartLine = 5, kMappingId = 2, kLines = 4,
                       kLineNumber = 2;
    const ProfiledFunction& function = graph_.functions[position];
    ProtoMessage location;
    location.add(kId, position + 1).add(kMappingId, mapping(function.object));
    // pprof names code without a function after its object.
    if (function.name != "[unknown]") {
      ProtoMessage message;
      message.add(kId, position + 1).add(kName, text(function.name));
      put(kFunction, message.add(kFile, text(function.file)).add(kStartLine, function.line));
      location.add(kLines, ProtoMessage().add(kId, position + 1).add(kLineNumber, function.line));
    }
    put(kLocation, location);
  }

  void write_event(std::size_t index) {
    constexpr unsigned kKey = 1, kValue = 2, kLocations = 1, kValues = 2, kLabel = 3;
    const FlameGraph::Event& event = graph_.events[index];
    ProtoMessage type;
    type.add(kKey, text(event.name));
    put(kSampleType, type.add(kValue, text(event.unit == "ns" ? "nanoseconds" : "count")));
    for (const auto& [frames, weights] : event.stacks) {
      ProtoMessage locations;
      for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
        locations.append(*frame + 1);
      }
      for (std::size_t command = 0; command < weights.size(); ++command) {
        const std::uint64_t weight = event.over_equal_runs(weights[command], command);
        if (weight == 0) continue;
        // This is how pprof itself saves what -diff_base gives.
        const bool is_base = command + 1 < weights.size();
        ProtoMessage values;
        for (std::size_t i = 0; i < graph_.events.size(); ++i) {
          values.append(i != index ? 0 : is_base ? 0 - weight : weight);
        }
        ProtoMessage sample;
        sample.add(kLocations, locations).add(kValues, values);
        if (is_base) {
          ProtoMessage label;
          label.add(kKey, text("pprof::base"));
          sample.add(kLabel, label.add(kValue, text("true")));
        }
        put(kSample, sample);
      }
    }
  }

  const FlameGraph& graph_;
  const ByteOutput& output_;
  std::map<std::string, std::uint64_t> texts_;
  std::map<std::string, std::uint64_t> mappings_;
};

}  // namespace

void write_pprof(const FlameGraph& graph, const ByteOutput& output) {
  PprofWriter(graph, output).write();
}

}  // namespace forge_stat::report
