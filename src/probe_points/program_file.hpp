#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "events/catalog.hpp"
#include "events/probe_points.hpp"
#include "probe_points/module/elf.hpp"
#include "probe_points/reentry.hpp"

namespace forge_stat::probe_points {

struct Site {
  std::uint64_t semaphore = 0;
  std::string arguments;
  bool old_version = false;
  std::uint64_t size = 0;

  bool operator==(const Site&) const = default;
};

// A function with the copies that the compiler made of it, or a marker with all its sites.
struct Target {
  std::string name;       // The shortest that tells it from the others: "json::parse".
  std::string symbol;     // Or PROVIDER:NAME.
  std::string signature;  // Of a function whose symbol is mangled.
  std::map<std::uint64_t, Site> sites;  // By their offsets in the file.
  const char* problem = nullptr;
  bool indirect = false;
  bool starts_program = false;
};

// The functions or the markers of a program or a library. Throws EventTextError.
class ProgramFile {
 public:
  // Reads those that `name` may stand for. Without a target, that is all.
  explicit ProgramFile(const events::ProbePointName& name);

  // The one that is named, or those that a glob matches. There is at least one.
  [[nodiscard]] std::vector<const Target*> find() const;

  [[nodiscard]] Reentry reentry_of(const Target& target) const;

  [[nodiscard]] const std::vector<Target>& targets() const { return targets_; }
  [[nodiscard]] const ElfFacts& facts() const { return facts_; }
  [[nodiscard]] int fd() const { return fd_.get(); }

 private:
  void add(const ElfPlace& place);
  [[noreturn]] void reject_unknown() const;

  events::ProbePointName name_;
  std::string_view needle_;  // Every symbol that the name may stand for has this in it.
  Fd fd_;
  ElfFacts facts_;
  std::map<std::string, Target, std::less<>> by_symbol_;  // Only while the file is read.
  std::vector<Target> targets_;
};

// For `list`. The target is a glob, a part of a name, or missing. Throws Error.
events::Catalog file_catalog(const events::ProbePointName& name);

}  // namespace forge_stat::probe_points
