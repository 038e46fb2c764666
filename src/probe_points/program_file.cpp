#include "probe_points/program_file.hpp"

#include <cxxabi.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <memory>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/module.hpp"
#include "base/text.hpp"
#include "events/glob.hpp"
#include "events/text_error.hpp"

namespace forge_stat::probe_points {
namespace {

using events::brief;
using events::EventTextError;

bool names_marker(const events::ProbePointName& name) {
  return name.kind == events::ProbePointName::Kind::marker;
}

// A call of parse.constprop.0 is a call of parse. But parse.cold and parse.part.0 are only pieces.
std::string_view original_of(std::string_view symbol) {
  const auto parts = split(symbol, '.');
  const auto copies = words("constprop isra lto_priv llvm __uniq localalias");
  const auto marks_copy = [&](std::string_view part) {
    return std::ranges::count(copies, part) > 0 ||
           part.find_first_not_of("0123456789") == part.npos;
  };
  const bool is_copy = parts.size() > 1 && std::ranges::count(copies, parts[1]) > 0 &&
                       std::all_of(parts.begin() + 1, parts.end(), marks_copy);
  return is_copy ? parts[0] : symbol;
}

std::string signature_of(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return "";
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : "";
}

// "json::parse", or nothing if the event syntax could not take the name, as with a template's.
std::string qualified_name(std::string name) {
  if (name.find("[clone") != name.npos) return "";
  for (const std::string_view noise : {"(anonymous namespace)::", "[abi:cxx11]"}) {
    if (const std::size_t at = name.find(noise); at != name.npos) name.erase(at, noise.size());
  }
  if (name.find(")::") != name.npos) return "";  // A lambda, or a local class.
  constexpr std::size_t kRustHash = std::string_view("::h0123456789abcdef").size();
  if (const std::size_t arguments = name.find('('); arguments != name.npos) {
    name.resize(arguments);
  } else if (name.size() > kRustHash && name.rfind("::h") == name.size() - kRustHash) {
    name.resize(name.size() - kRustHash);
  }
  const bool is_plain =
      name.find_first_of(" ,<>{}[]*/") == name.npos && !name.ends_with("operator");
  return is_plain ? name : "";
}

std::string plain_name(const Target& target) {
  const std::string name = qualified_name(target.signature);
  return name.empty() ? target.symbol : name;
}

// Overloads keep their symbols. A constructor's two symbols for one piece of code are not that.
void give_names(std::vector<Target>& targets) {
  std::map<std::string, std::vector<Target*>> namesakes;
  for (Target& target : targets) namesakes[plain_name(target)].push_back(&target);
  for (const auto& [name, group] : namesakes) {
    const Target* const first = group.front();
    const bool is_one =
        std::ranges::all_of(group, [&](const Target* each) { return each->sites == first->sites; });
    for (Target* target : group) target->name = is_one && target == first ? name : target->symbol;
  }
}

std::string describe_target(const Target& target) {
  std::vector<std::string> remarks;
  const Site& site = target.sites.begin()->second;
  if (!target.signature.empty()) remarks.push_back(target.signature);
  if (!site.arguments.empty()) remarks.push_back("arguments " + site.arguments);
  if (site.semaphore != 0) remarks.emplace_back("has a semaphore");
  if (target.sites.size() > 1) remarks.push_back(fmt::format("in {} places", target.sites.size()));
  if (target.problem != nullptr) remarks.emplace_back(target.problem);
  return join(remarks, "; ");
}

}  // namespace

ProgramFile::ProgramFile(const events::ProbePointName& name) : name_(name) {
  const auto unusable = [&](std::string_view problem) {
    return EventTextError(name.file, fmt::format("cannot read {}: {}", brief(name.file), problem));
  };
  fd_.reset(::open(std::string(name.file).c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  struct stat about{};
  if (!fd_ || fstat(fd(), &about) != 0) throw unusable(errno_text(errno));
  if (!S_ISREG(about.st_mode)) throw unusable("it is not a regular file");

  if (!events::is_glob(name.target))
    needle_ = name.target.substr(name.target.find_last_of(":~") + 1);
  const auto visit = [](void* self, const ElfPlace& place) noexcept {
    static_cast<ProgramFile*>(self)->add(place);
  };
  facts_ = load_module<ElfModule>("reading a program's symbols needs libelf: install libelf1")
               .read(fd(), names_marker(name), visit, this);
  if (facts_.problem != nullptr) throw unusable(facts_.problem);

  for (auto& [symbol, target] : std::exchange(by_symbol_, {})) {
    // An old version often calls the current one, which would count twice.
    const auto is_old = [](const auto& site) { return site.second.old_version; };
    if (!std::ranges::all_of(target.sites, is_old)) std::erase_if(target.sites, is_old);
    target.symbol = symbol;
    target.signature = signature_of(symbol);
    targets_.push_back(std::move(target));
  }
  give_names(targets_);
}

void ProgramFile::add(const ElfPlace& place) {
  if (place.name.find(needle_) == std::string_view::npos) return;
  const bool is_whole = place.name == name_.target;  // One copy may be named by itself.
  Target& target = by_symbol_[place.provider.empty()
                                  ? std::string(is_whole ? place.name : original_of(place.name))
                                  : fmt::format("{}:{}", place.provider, place.name)];
  target.sites.try_emplace(place.offset, Site{place.semaphore, std::string(place.arguments),
                                              place.old_version, place.size});
  if (place.problem != nullptr) target.problem = place.problem;
  target.indirect |= place.indirect;
  target.starts_program |= place.starts_program;
}

std::vector<const Target*> ProgramFile::find() const {
  const std::string_view typed = name_.target;
  std::vector<const Target*> found;
  for (const Target& target : targets_) {
    if (!events::is_glob(typed)) {
      if (target.name == typed || target.symbol == typed) return {&target};
    } else if (!target.indirect && events::glob_matches(typed, plain_name(target))) {
      found.push_back(&target);
    }
  }
  if (found.empty()) reject_unknown();
  return found;
}

Reentry ProgramFile::reentry_of(const Target& target) const {
  constexpr std::uint64_t kMostBytes = 1 << 20;
  Reentry any;
  for (const auto& [offset, site] : target.sites) {
    std::string code(std::min(site.size, kMostBytes), '\0');
    code.resize(
        std::max<ssize_t>(pread(fd(), code.data(), code.size(), static_cast<off_t>(offset)), 0));
    const Reentry own = find_reentry(code);
    any = {any.jumps || own.jumps, any.calls || own.calls};
  }
  return any;
}

void ProgramFile::reject_unknown() const {
  const std::string_view typed = name_.target;
  std::string overloads;
  for (const Target& target : targets_) {
    if (plain_name(target) == typed)
      overloads += fmt::format("\n  {}  {}", printable(target.symbol), printable(target.signature));
  }
  if (!overloads.empty()) {
    throw EventTextError(typed,
                         fmt::format("{} names several functions:{}", brief(typed), overloads),
                         "choose one by its symbol");
  }
  events::ProbePointName everything = name_;
  everything.target = {};
  const ProgramFile whole(everything);
  std::vector<std::string> names;
  for (const Target& target : whole.targets_) names.push_back(target.name);
  std::string hint = fmt::format("`forge-stat list {}` shows what it has", printable(name_.file));
  if (!names_marker(name_))
    hint.insert(0, facts_.stripped ? "the file is stripped; " : "it may have been inlined; ");
  throw EventTextError(typed,
                       fmt::format("{} has no {} {}", brief(name_.file),
                                   names_marker(name_) ? "USDT marker" : "function", brief(typed)),
                       events::suggest(typed, names, hint));
}

events::Catalog file_catalog(const events::ProbePointName& name) {
  events::ProbePointName everything = name;
  everything.target = {};
  const ProgramFile file(everything);
  const std::string pattern =
      events::is_glob(name.target) ? std::string(name.target) : fmt::format("*{}*", name.target);
  events::Catalog catalog;
  for (const Target& target : file.targets()) {
    if (target.indirect || !events::glob_matches(pattern, plain_name(target))) continue;
    catalog.entries.push_back(
        {fmt::format("{}{}:{}", name.prefix, name.file, target.name), "", describe_target(target)});
  }
  std::ranges::sort(catalog.entries, {}, &events::CatalogEntry::name);
  if (!names_marker(name) && file.facts().stripped)
    catalog.problem = "the file is stripped, so only the functions that it exports are known";
  return catalog;
}

}  // namespace forge_stat::probe_points
