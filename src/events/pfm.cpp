#include "events/pfm.hpp"

#include <dlfcn.h>
#include <perfmon/pfmlib.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <mutex>

#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::events {
namespace {

// libpfm4's pfm_perf_encode_arg_t. Its header is avoided because it brings a second, older
// definition of the kernel's perf_event interface.
struct EncodeRequest {
  perf_event_attr* attr = nullptr;
  char** full_name = nullptr;
  std::size_t size = sizeof(EncodeRequest);
  int index = 0;
  int cpu = 0;
  int flags = 0;
  int padding = 0;
};

// libpfm4 is loaded with dlopen because programs link libforge_stat.a without -lpfm, and because
// most runs do not need it. It has global state, so it is loaded once and used under a lock.
struct Library {
  void* handle = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);
  std::string_view problem;
  mutable std::mutex mutex;

  void* symbol(const char* name) {
    void* found = handle != nullptr ? dlsym(handle, name) : nullptr;
    if (found == nullptr) problem = "vendors' event names need libpfm.so.4: install libpfm4";
    return found;
  }
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name of a member.
#define FORGE_STAT_BIND(name) \
  decltype(&::pfm_##name) name = reinterpret_cast<decltype(&::pfm_##name)>(symbol("pfm_" #name))
  FORGE_STAT_BIND(initialize);
  FORGE_STAT_BIND(strerror);
  FORGE_STAT_BIND(find_event);
  FORGE_STAT_BIND(get_os_event_encoding);
  FORGE_STAT_BIND(get_pmu_info);
  FORGE_STAT_BIND(get_event_next);
  FORGE_STAT_BIND(get_event_info);
  FORGE_STAT_BIND(get_event_attr_info);
#undef FORGE_STAT_BIND
  // NOLINTEND(bugprone-macro-parentheses)

  Library() {
    if (!problem.empty() || initialize() == PFM_SUCCESS) return;
    problem = "libpfm4 could not start, so vendors' event names are unknown";
  }
};

const Library& library() {
  static const Library loaded;
  return loaded;
}

// Where the event's own name starts, after any "pmu::".
std::size_t event_start(std::string_view name) {
  const std::size_t at = name.find("::");
  return at == std::string_view::npos ? 0 : at + 2;
}

// The name without its unit masks and attributes.
std::string without_masks(std::string_view name) {
  return std::string(name.substr(0, name.find_first_of(":.", event_start(name))));
}

// libpfm4 always fills in the exclude bits. They count as chosen only if the name speaks of them.
Modifiers modifiers_in(std::string_view name, const perf_event_attr& attr) {
  Modifiers modifiers;
  std::string rest = lower(name.substr(event_start(name)));
  std::ranges::replace(rest, '.', ':');
  for (const std::string_view part : split(rest, ':')) {
    const std::string_view key = part.substr(0, part.find('='));
    if (key == "u" || key == "k" || key == "h") {
      modifiers.user = attr.exclude_user == 0;
      modifiers.kernel = attr.exclude_kernel == 0;
      // libpfm4 leaves exclude_hv clear on CPUs that have no such level.
      modifiers.hypervisor |= key == "h" && attr.exclude_hv == 0;
    } else if (key == "mg" || key == "mh") {
      modifiers.guest = attr.exclude_guest == 0;
      modifiers.host = attr.exclude_host == 0;
    }
  }
  modifiers.precise = attr.precise_ip;
  modifiers.pinned = attr.pinned != 0;
  modifiers.exclusive = attr.exclusive != 0;
  return modifiers;
}

std::optional<pfm_event_info_t> event_at(const Library& pfm, int index) {
  pfm_event_info_t info{.size = sizeof info};
  if (index >= 0 && pfm.get_event_info(index, PFM_OS_NONE, &info) == PFM_SUCCESS) return info;
  return std::nullopt;
}

std::vector<std::string> with_unit_masks(const Library& pfm, std::string_view name,
                                         const pfm_event_info_t& event) {
  std::vector<std::string> names;
  for (int index = 0; index < event.nattrs; ++index) {
    pfm_event_attr_info_t info{.size = sizeof info};
    if (pfm.get_event_attr_info(event.idx, index, PFM_OS_NONE, &info) == PFM_SUCCESS &&
        info.type == PFM_ATTR_UMASK) {
      names.push_back(fmt::format("{}:{}", name, info.name));
    }
  }
  return names;
}

// Calls visit(pmu, event) for every event of the PMUs that are `wanted`.
template <typename Wanted, typename Visit>
void for_each_event(const Library& pfm, Wanted wanted, Visit visit) {
  for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; ++id) {
    pfm_pmu_info_t pmu{.size = sizeof pmu};
    if (pfm.get_pmu_info(static_cast<pfm_pmu_t>(id), &pmu) != PFM_SUCCESS || !wanted(pmu)) continue;
    for (int index = pmu.first_event; index >= 0; index = pfm.get_event_next(index)) {
      if (const auto event = event_at(pfm, index)) visit(pmu, *event);
    }
  }
}

bool is_present(const pfm_pmu_info_t& pmu) {
  return pmu.is_present != 0 && pmu.type != PFM_PMU_TYPE_OS_GENERIC;
}

// `prefix` is "pmu::", or empty for the PMUs of this machine.
std::vector<std::string> event_names(const Library& pfm, std::string_view prefix) {
  std::vector<std::string> names;
  const auto wanted = [&](const pfm_pmu_info_t& pmu) {
    return prefix.empty() ? is_present(pmu) : lower(prefix) == lower(pmu.name) + "::";
  };
  for_each_event(pfm, wanted, [&](const auto& /*pmu*/, const auto& event) {
    names.push_back(std::string(prefix) + event.name);
  });
  return names;
}

}  // namespace

PfmAnswer pfm_encode(std::string_view name) {
  const Library& pfm = library();
  if (!pfm.problem.empty()) return {};
  const std::scoped_lock lock(pfm.mutex);
  perf_event_attr attr = kernel::make_attr(0, 0);
  char* full_name = nullptr;
  EncodeRequest request{&attr, &full_name};
  const int status = pfm.get_os_event_encoding(
      std::string(name).c_str(), PFM_PLM0 | PFM_PLM3 | PFM_PLMH, PFM_OS_PERF_EVENT_EXT, &request);
  const std::unique_ptr<char, void (*)(void*)> owner(full_name, std::free);
  if (status == PFM_ERR_NOTFOUND || status == PFM_ERR_INVAL) return {};
  if (status != PFM_SUCCESS) return {std::nullopt, pfm.strerror(status)};

  PfmEvent event{kernel::make_attr(attr.type, attr.config), modifiers_in(name, attr),
                 full_name != nullptr ? full_name : ""};
  event.attr.config1 = attr.config1;
  event.attr.config2 = attr.config2;
  return {std::move(event)};
}

std::string pfm_load_problem() { return std::string(library().problem); }

std::vector<std::string> pfm_present_names() {
  const Library& pfm = library();
  if (!pfm.problem.empty()) return {};
  const std::scoped_lock lock(pfm.mutex);
  std::vector<std::string> names;
  for_each_event(pfm, is_present, [&](const auto& pmu, const auto& event) {
    const std::string name = fmt::format("{}::{}", pmu.name, event.name);
    const std::vector<std::string> masked = with_unit_masks(pfm, name, event);
    if (masked.empty()) names.push_back(name);
    names.insert(names.end(), masked.begin(), masked.end());
  });
  return names;
}

std::vector<std::string> pfm_names_like(std::string_view typed) {
  const Library& pfm = library();
  if (!pfm.problem.empty()) return {};
  const std::scoped_lock lock(pfm.mutex);
  const std::string name = without_masks(typed);
  if (const auto event = event_at(pfm, pfm.find_event(name.c_str()))) {
    return with_unit_masks(pfm, name, *event);
  }
  const auto nearest = nearest_name(name, event_names(pfm, typed.substr(0, event_start(typed))));
  if (!nearest || lower(*nearest) == lower(name)) return {};
  return {*nearest + std::string(typed.substr(name.size()))};
}

std::string pfm_why_unknown(std::string_view typed) {
  const Library& pfm = library();
  if (!pfm.problem.empty()) return std::string(pfm.problem);
  const std::scoped_lock lock(pfm.mutex);
  const std::string name = lower(without_masks(typed));
  if (pfm.find_event(name.c_str()) >= 0) return "";
  bool found = false;
  const auto is_absent = [](const pfm_pmu_info_t& pmu) { return pmu.is_present == 0; };
  for_each_event(pfm, is_absent, [&](const auto& pmu, const auto& event) {
    const std::string own = lower(event.name);
    found = found || (name.ends_with(own) && (name == own || name == lower(pmu.name) + "::" + own));
  });
  return found ? "libpfm4 has it only for other CPUs" : "";
}

}  // namespace forge_stat::events
