#include "analysis/profile/symbolizer.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <unordered_map>

#include "base/arithmetic.hpp"
#include "base/clock.hpp"
#include "symbols/build_id.hpp"
#include "symbols/jit_map.hpp"

namespace forge_stat::analysis {
namespace {

using symbols::Gap;

constexpr Code<Names, std::string> kSymbolsUnknown{"symbols_unknown", Severity::note,
                                                   "code in {} is shown as [unknown]: {}"};

const char* cause_and_remedy(Gap gap) {
  switch (gap) {
    case Gap::missing:
      return "the file was deleted, or is on another machine. Keep it at its path until the "
             "report is made";
    case Gap::changed:
      return "the file was rebuilt or replaced after it was loaded, so its names could be wrong. "
             "Keep it as it is until the report is made";
    case Gap::unreadable:
      return "you may not read the file. Make the report as a user who may";
    case Gap::damaged:
      return "the file is damaged, or is not ELF. Build or install it again";
    case Gap::no_jit_map:
      return "it was generated at run time. Have the runtime write /tmp/perf-PID.map, as with "
             "node --perf-basic-prof, python -X perf or java -XX:+DumpPerfMapAtExit";
    case Gap::kernel_hidden:
      return "/proc/kallsyms hides its addresses from you. Run as root, or set "
             "kernel.kptr_restrict to 0 and kernel.perf_event_paranoid to 1";
    case Gap::other_kernel:
      return "it ran in another kernel than this one. Make the report on the machine that ran it";
    case Gap::unmapped:
      return "nothing is known to have been loaded at its address. If records were lost, give a "
             "larger -m";
    default:
      return "no symbol covers it. Keep the file unstripped, install its debug package, or give "
             "--debug-dir or --debuginfod";
  }
}

}  // namespace

const symbols::FrameRule& Symbolizer::frame_rule(CodePlace place) {
  const std::uint32_t number = unwound_.intern(place);
  if (number < rules_.size()) return rules_[number];
  const auto [found, is_new] = files_.try_emplace(place.owner);
  symbols::CodeFile& file = found->second;
  if (is_new) file = find_file(map_.objects()[place.owner]);
  const auto rule = file.gap == Gap::none ? reader_.frame_rule(file, place.value) : std::nullopt;
  if (!rule) file.gap = Gap::damaged;
  return rules_.emplace_back(rule.value_or(symbols::FrameRule()));
}

// A recording ends a little before its file was written, so for one this is a little late.
std::uint64_t Symbolizer::wall_time(std::uint64_t time_ns) const {
  if (time_ns == 0 && facts_->window) time_ns = facts_->window->start_ns;
  if (time_ns == 0) return end_wall_ns_;
  return minus_or_zero(end_wall_ns_, minus_or_zero(end_ns_, time_ns));
}

symbols::CodeFile Symbolizer::find_file(const CodeObject& object) const {
  const trace::Mapping& mapping = object.mapping;
  if (object.kind == CodeObject::Kind::vdso) {
    const symbols::CodeFile ours;
    const bool same =
        object.build_id.empty() ||
        symbols::same_build_id(symbols::build_id_of_file(ours.open().get()), object.build_id);
    return {same ? Gap::none : Gap::other_kernel};
  }
  if (object.kind != CodeObject::Kind::file) return {Gap::unmapped};
  if (mapping.build_id_is_late && object.replaced) return {Gap::changed};
  // While the process lives, these lead into its container, and to files that have been deleted.
  const std::string process = fmt::format("/proc/{}/", mapping.pid);
  symbols::MappedFile mapped{object.name, {}, object.build_id, mapping.inode, mapping.generation};
  if (!object.build_id.empty() || mapping.inode != 0) {
    mapped.other_paths = {
        process + "root" + object.name, process + "exe",
        fmt::format("{}map_files/{:x}-{:x}", process, mapping.start, mapping.start + mapping.size)};
  }
  if (facts_ != nullptr) mapped.mapped_ns = wall_time(mapping.time_ns);
  if (facts_ != nullptr && mapping.build_id_is_late) mapped.build_id_read_ns = facts_->written_ns;
  return symbols::find_code_file(mapped);
}

bool Symbolizer::ran_on_this_kernel() {
  if (kernel_parts_.empty()) kernel_parts_ = symbols::kernel_parts({});
  if (facts_->window) return true;
  const CodeObject& recorded = map_.objects()[CodeMap::kKernel];
  const symbols::KernelPart& running = kernel_parts_.front();
  if (!recorded.build_id.empty())
    return symbols::same_build_id(recorded.build_id, running.build_id);
  utsname system{};
  uname(&system);
  return facts_->machine.kernel == system.release && recorded.mapping.offset == running.start;
}

Symbolizer::Found Symbolizer::names_in_kernel(const CodeObject& object,
                                              std::span<const std::uint64_t> addresses) {
  if (!ran_on_this_kernel()) return {{}, Gap::other_kernel};
  if (!kernel_symbols_) kernel_symbols_.emplace(Roots());
  if (kernel_symbols_->hidden()) return {{}, Gap::kernel_hidden};
  std::string module;
  std::uint64_t slide = 0;  // Each boot puts the kernel at another address.
  if (object.kind == CodeObject::Kind::module) {
    module = object.name.substr(1, object.name.size() - 2);
    const auto part = std::ranges::find(kernel_parts_, module, &symbols::KernelPart::module);
    if (part == kernel_parts_.end() || part->start != object.mapping.start ||
        (!object.build_id.empty() && !symbols::same_build_id(object.build_id, part->build_id)))
      return {{}, Gap::other_kernel};
  } else if (!facts_->window) {
    const std::uint64_t now = kernel_symbols_->address_of(object.kernel_symbol);
    if (now == 0 || object.mapping.offset == 0) return {{}, Gap::kernel_hidden};
    slide = now - object.mapping.offset;
  }
  Found found{{}, Gap::unmapped};
  for (const std::uint64_t address : addresses)
    found.names.emplace_back(kernel_symbols_->name_at(address + slide, module));
  return found;
}

Symbolizer::Found Symbolizer::names_in(std::uint32_t index,
                                       std::span<const std::uint64_t> offsets) {
  using Kind = CodeObject::Kind;
  const CodeObject& object = map_.objects()[index];
  if (object.kind == Kind::kernel || object.kind == Kind::module)
    return names_in_kernel(object, offsets);
  if (object.kind == Kind::guest ||
      (object.kind == Kind::vdso && object.build_id.empty() && !ran_on_this_kernel()))
    return {{}, Gap::other_kernel};
  if (object.kind == Kind::jit) {
    // Only a live run knows well enough when the process began.
    const bool began = facts_->window && object.mapping.time_ns != 0;
    const auto names =
        symbols::names_in_jit_map(fmt::format("/tmp/perf-{}.map", object.mapping.pid), offsets,
                                  began ? wall_time(0) - kSecond : 0, end_wall_ns_ + kSecond);
    return {names.value_or(Names()), Gap::no_jit_map};
  }
  symbols::CodeFile& file = files_[index] = find_file(object);
  if (file.gap != Gap::none) return {{}, file.gap};
  if (auto names = reader_.names(file, offsets)) return {std::move(*names), Gap::stripped};
  return {{}, file.gap = file.open() ? Gap::damaged : Gap::changed};
}

std::vector<std::uint32_t> Symbolizer::name(const Interner& places, const trace::TraceFacts& facts,
                                            std::uint64_t last_ns,
                                            std::vector<ProfiledFunction>& functions) {
  facts_ = &facts;
  end_ns_ = facts.window ? monotonic_ns() : last_ns;
  end_wall_ns_ = facts.written_ns != 0 ? facts.written_ns : clock_ns(CLOCK_REALTIME);
  std::vector<std::vector<std::pair<std::uint64_t, std::uint32_t>>> by_object(
      map_.objects().size());
  for (std::uint32_t place = 0; place < places.size(); ++place)
    by_object[places[place].owner].emplace_back(places[place].value, place);

  std::vector<std::uint32_t> function_of(places.size());
  std::unordered_map<std::string, std::unordered_map<std::string, std::uint32_t>> known;
  for (std::uint32_t object = 0; object < by_object.size(); ++object) {
    auto& own = by_object[object];
    if (own.empty()) continue;
    std::ranges::sort(own);
    std::vector<std::uint64_t> offsets;
    for (const auto& [offset, place] : own) offsets.push_back(offset);
    Found found = names_in(object, offsets);
    found.names.resize(own.size());
    const std::string& object_name = map_.objects()[object].name;
    auto& in_object = known[object_name];
    for (std::size_t at = 0; at < own.size(); ++at) {
      std::string& name = found.names[at];
      const Gap gap = name.empty() ? found.gap : Gap::none;
      if (name.empty()) name = kUnknownFunction;
      const auto [entry, is_new] =
          in_object.try_emplace(name, static_cast<std::uint32_t>(functions.size()));
      function_of[own[at].second] = entry->second;
      // Of two builds at one path, the one that is gone has the better explanation.
      if (!is_new && gap > Gap::stripped) origins_[entry->second].gap = gap;
      if (!is_new) continue;
      functions.push_back({name, object_name});
      origins_.push_back({{own[at].first, object}, gap});
    }
  }
  return function_of;
}

void Symbolizer::add_sources(std::span<const std::uint32_t> chosen,
                             std::vector<ProfiledFunction>& functions) {
  std::map<std::uint32_t, std::vector<std::uint32_t>> by_object;
  for (const std::uint32_t function : chosen) {
    const Origin& origin = origins_[function];
    if (origin.gap == Gap::none &&
        map_.objects()[origin.place.owner].kind == CodeObject::Kind::file)
      by_object[origin.place.owner].push_back(function);
  }
  for (const auto& [object, own] : by_object) {
    std::vector<std::uint64_t> offsets;
    for (const std::uint32_t function : own) offsets.push_back(origins_[function].place.value);
    auto lines = reader_.sources(files_[object], offsets);
    for (std::size_t at = 0; lines && at < own.size(); ++at) {
      functions[own[at]].file = std::move((*lines)[at].file);
      functions[own[at]].line = (*lines)[at].line;
    }
  }
}

void Symbolizer::explain_gaps(std::span<const std::uint32_t> chosen,
                              std::span<const ProfiledFunction> functions,
                              Diagnostics& diagnostics) const {
  std::map<Gap, Names> objects;
  for (const std::uint32_t function : chosen) {
    const Gap gap = origins_[function].gap;
    if (gap != Gap::none) objects[gap].push_back(functions[function].object);
  }
  for (auto& [gap, names] : objects) {
    const bool unread = gap == Gap::damaged && !reader_.failure().empty();
    diagnostics.push_back(
        kSymbolsUnknown(std::move(names), unread ? reader_.failure() : cause_and_remedy(gap)));
  }
}

}  // namespace forge_stat::analysis
