#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "analysis/profile/interner.hpp"
#include "trace/mapping.hpp"
#include "trace/record.hpp"

namespace forge_stat::analysis {

// A place in the code, whichever process ran it. Its owner is an object, and its value is an offset
// in that file, or else an address.
using CodePlace = Interner::Pair;

// Something that holds code. Two builds at one path are two objects.
struct CodeObject {
  enum class Kind : std::uint8_t { unmapped, guest, kernel, module, file, vdso, jit };

  Kind kind = Kind::unmapped;
  std::string name;  // As in ProfiledFunction::object.
  std::string build_id;
  std::string kernel_symbol;  // The one at mapping.offset.
  trace::Mapping mapping;     // Its first, without the views.
  bool replaced = false;      // Another file was mapped from its path later.
};

// Follows what each process and the kernel have mapped.
class CodeMap {
 public:
  static constexpr std::uint32_t kUnmapped = 0, kGuest = 1, kKernel = 2;  // These objects exist.

  struct Range {
    std::uint64_t start;
    std::uint64_t end;
    std::uint64_t offset;
    std::uint32_t object;
  };
  using Ranges = std::vector<Range>;  // In order, and without overlaps.

  CodeMap();

  void add(const trace::Mapping& mapping);
  void take(const trace::Record& record);  // Forks, execs and exits.

  // It lasts until the next change.
  [[nodiscard]] const Ranges& ranges_of(std::int32_t pid) const;
  [[nodiscard]] static CodePlace find(const Ranges& ranges, std::uint64_t address);
  [[nodiscard]] CodePlace find_in_kernel(std::uint64_t address) const;

  [[nodiscard]] const std::vector<CodeObject>& objects() const { return objects_; }

 private:
  struct Process {
    Ranges ranges;
    std::set<std::int32_t> threads;
  };

  void add_to_kernel(const trace::Mapping& mapping);
  std::uint32_t object_for(CodeObject::Kind kind, std::string name, const trace::Mapping& mapping);
  void fork(const trace::Record& record);
  void exit(const trace::Record& record);

  std::vector<CodeObject> objects_;
  std::map<std::tuple<std::string, std::string, std::uint64_t, std::uint64_t>, std::uint32_t>
      by_identity_;
  std::map<std::string, std::uint32_t> last_by_name_;
  std::unordered_map<std::int32_t, Process> processes_;
  std::deque<std::int32_t> exited_;  // Kept a while, since samples follow a task's exit record.
  Ranges modules_;
};

}  // namespace forge_stat::analysis
