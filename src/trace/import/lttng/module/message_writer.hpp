#pragma once

#include <babeltrace2/babeltrace.h>

#include <string>
#include <unordered_map>
#include <vector>

#include "trace/import/lttng/module/babeltrace.hpp"

namespace forge_stat::trace {

// Turns the library's objects into the messages of babeltrace.hpp.
class CtfMessageWriter {
 public:
  explicit CtfMessageWriter(int pipe) : pipe_(pipe) {}

  void environment(const bt_trace* trace);
  void event(const bt_event* event, std::int32_t cpu, std::uint64_t time_ns);
  void gap(CtfMessage kind, std::int32_t cpu, std::uint64_t until_ns, std::uint64_t count = 0);
  // Sends it at once, with all before it.
  void status(CtfMessage kind, std::int32_t cpu = -1, std::string_view reason = {});

 private:
  struct Member {
    std::uint64_t index;
    CtfType type;
    bool is_string;
  };
  struct Layout {
    std::uint32_t number = 0;
    std::vector<Member> contexts;
    std::vector<Member> payload;
  };

  const Layout& layout_of(const bt_event* event);
  std::vector<Member> describe(const bt_field_class* structure);
  void add_values(const bt_field* structure, const std::vector<Member>& members);
  void begin(const CtfHeader& header);
  void add(std::uint64_t number);
  void add(std::string_view text);
  void end();
  void flush();

  int pipe_;
  std::string buffer_;
  std::size_t message_start_ = 0;
  std::string compound_;
  std::unordered_map<const bt_event_class*, Layout> layouts_;
};

}  // namespace forge_stat::trace
