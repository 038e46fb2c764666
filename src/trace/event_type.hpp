#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace forge_stat::trace {

// Where one field of a tracepoint lies in its samples.
struct Field {
  enum class Kind : std::uint8_t {
    number,         // Of 1, 2, 4 or 8 bytes.
    address,        // A pointer: a number that is shown in hexadecimal and has no quantiles.
    task_state,     // sched_switch's prev_state, whose bits differ between kernels.
    fixed_text,     // char name[N]
    located_text,   // __data_loc char[]
    relative_text,  // __rel_loc char[]
    bytes,          // Any other array.
    parsed,         // From `perf script` text: `offset` is an index into Record::parsed.
  };

  std::string name;
  Kind kind = Kind::number;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  bool is_signed = false;
  bool binary = false;  // A located or relative array that is not of char: its value is bytes.
  bool holds_address = false;  // A number that the kernel prints as an address.
};

// The names of prev_state's bits, from the capture's own `print fmt`.
struct TaskStateBits {
  struct Letter {
    std::uint64_t bit;
    std::string name;
  };
  std::vector<Letter> letters;
  std::uint64_t preempted = 0;  // The + of R+.
  mutable std::string joined;   // Holds a state of several letters while its record is delivered.
};

// One of the events that a trace samples. It stays at its address until the trace has been read.
struct EventType {
  std::size_t index = 0;  // Dense, from 0, in the order declared.
  std::string name;       // "sched:sched_switch", "cycles:u". Two events may share one.
  bool tracepoint = false;
  // Sampled for a report such as --sched, and not named by the user. The summary leaves it out.
  bool auxiliary = false;
  bool profiled = false;  // Sampled live for --profile.
  bool clock = false;     // Its periods are nanoseconds.
  std::vector<Field> fields;
  TaskStateBits states;

  // Null if there is none. Look fields up once, when the event is declared.
  [[nodiscard]] const Field* field(std::string_view wanted) const {
    for (const Field& candidate : fields) {
      if (candidate.name == wanted) return &candidate;
    }
    return nullptr;
  }

  // Whether this is `wanted`, with or without modifiers after it.
  [[nodiscard]] bool is(std::string_view wanted) const {
    return name.starts_with(wanted) && (name.size() == wanted.size() || name[wanted.size()] == ':');
  }
};

}  // namespace forge_stat::trace
