#include "collect/programs.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <numeric>

#include "analysis/syscalls/syscall_names.hpp"
#include "base/cpu_set.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/module.hpp"
#include "base/text.hpp"

namespace forge_stat::collect {
namespace {

// A forked command would count them in its max_rss. libbpf does not say where it has mapped them.
void keep_rings_from_children() {
  const std::string maps = read_file("/proc/self/maps").value_or("");
  for (std::string_view line : split(maps, '\n')) {
    if (!line.ends_with("anon_inode:bpf-map")) continue;
    const std::vector<std::string_view> range = split(take_word(line), '-');
    const std::uint64_t start = parse_unsigned(range.front(), 16).value_or(0);
    const std::uint64_t end = parse_unsigned(range.back(), 16).value_or(start);
    madvise(std::bit_cast<void*>(static_cast<std::uintptr_t>(start)), end - start, MADV_DONTFORK);
  }
}

const LibbpfModule& load_libbpf([[maybe_unused]] const Roots& roots) {
#ifdef FORGE_STAT_BPF_NEEDS
  throw Error("this build has no BPF programs; build forge-stat with " FORGE_STAT_BPF_NEEDS);
#else
  if (const std::string btf = roots.sysfs + "/kernel/btf/vmlinux"; !file_exists(btf)) {
    throw Error(fmt::format(
        "the kernel has no BTF in {}; boot one that is built with CONFIG_DEBUG_INFO_BTF", btf));
  }
  return load_module<LibbpfModule>("libbpf is not installed; install the package libbpf1");
#endif
}

Error load_failure(int error, std::string_view log) {
  if (error == EPERM) {
    return Error(
        "loading BPF programs is not permitted; run as root, or with CAP_BPF and "
        "CAP_PERFMON");
  }
  const std::string cause =
      log.empty() ? errno_text(error) : printable(log.substr(0, log.find('\n')));
  return Error(fmt::format("the BPF programs did not load ({}); {}", cause,
                           error == ENOMEM   ? "free some memory, or lower -m"
                           : error == EMFILE ? "raise `ulimit -n`"
                                             : "they need Linux 5.18 or later"));
}

int checked(int result, const char* operation) {
  if (result < 0)
    throw system_error(fmt::format("cannot {} the BPF collector", operation), -result);
  return result;
}

}  // namespace

Programs::Programs(const Roots& roots, bpf_settings settings, std::size_t bytes,
                   std::size_t most_targets)
    : libbpf_(load_libbpf(roots)),
      roots_(roots),
      names_{"task_begins", "task_execs"},
      object_(nullptr, libbpf_.close),
      rings_(nullptr, libbpf_.close_rings) {
  const std::optional<CpuSet> present = CpuSet::read(roots.sysfs + "/devices/system/cpu/present");
  if (!present || present->empty()) throw Error("sysfs does not list the CPUs; mount it");
  settings.cpus = cpus_ = *std::ranges::max_element(*present) + 1;
  settings.arm64 = analysis::own_architecture() == analysis::Architecture::arm;
  // The program that frees the entry of a task is attached before those that make one.
  names_.insert(names_.begin(), settings.sched ? "sched_switch" : "task_exits");
  if (settings.sched)
    names_.insert(names_.end(), {"sched_waking", "sched_wakeup_new", "sched_migrate"});
  if (settings.syscalls) names_.insert(names_.end(), {"syscall_enter", "syscall_exit"});
  if (settings.syscalls && settings.sched) names_.push_back("task_exits");
  load(settings, bytes, most_targets);

  control_ = libbpf_.program_fd(object_.get(), "control");
  checked(libbpf_.run(control_, ORDER_RETARGET, -1), "prepare");  // It learns our pid namespace.
  for (const char* name : names_) {
    const int link = libbpf_.attach(libbpf_.program_fd(object_.get(), name));
    if (link < 0) throw load_failure(-link, "");
    links_.emplace_back(link);
  }
  const auto take = [](void* self, void* record, std::size_t size) {
    if (size == sizeof(bpf_task))
      (*static_cast<Programs*>(self)->take_ended_)(*static_cast<const bpf_task*>(record));
    return 0;
  };
  rings_.reset(libbpf_.open_rings({bell(), map("ended")}, take, this));
  if (!rings_) throw load_failure(errno, "");
  keep_rings_from_children();
}

void Programs::load(const bpf_settings& given, std::size_t bytes, std::size_t most_targets) {
  const auto sums = static_cast<std::uint32_t>(bytes / 64);
  const auto ring = static_cast<std::uint32_t>(bytes);
  bpf_settings settings = given;
  settings.sums_bell = sums / 4;
  settings.ended_bell = ring / 16;
  const std::array<LibbpfModule::MapSize, 8> sizes{
      {{"targets", static_cast<std::uint32_t>(most_targets)},
       {"tasks", sums / 2},
       {"cpus", cpus_},
       {"stretches", settings.sched ? cpus_ * STRETCHES_KEPT : 1},
       {"sums_0", sums},
       {"sums_1", sums},
       {"ended", ring},
       {"bell", static_cast<std::uint32_t>(sysconf(_SC_PAGESIZE))}}};
  std::vector<const char*> programs = names_;
  programs.push_back("control");
  std::array<char, 200> log{};
  bpf_object* object = nullptr;
  const int result = libbpf_.load(settings, sizes, programs, object, log);
  object_.reset(object);
  if (result < 0) throw load_failure(-result, log.data());
}

template <typename Key, typename Value, typename Take>
void Programs::read_all(const char* name, bool remove, const Take& take) const {
  constexpr std::uint32_t kAtOnce = 512;
  std::vector<Key> keys(kAtOnce);
  std::vector<Value> values(kAtOnce);
  std::uint32_t position = 0;
  for (int result = 0; result != -ENOENT;) {
    std::uint32_t count = kAtOnce;
    result = libbpf_.read_some(map(name), remove, position, keys.data(), values.data(), count);
    if (result != -ENOENT) checked(result, "read a map of");
    for (std::uint32_t i = 0; i < count; ++i) take(keys[i], values[i]);
  }
}

void Programs::set_targets(const std::map<std::uint64_t, bpf_choice>& targets) {
  read_all<std::uint64_t, std::uint32_t>("targets", true, [](auto, auto) {});
  for (const auto& [key, choice] : targets)
    checked(libbpf_.update(map("targets"), &key, &choice), "name the target to");
  checked(libbpf_.run(control_, ORDER_RETARGET, -1), "name the target to");
}

void Programs::order(bpf_order order, bpf_order on_each_cpu) {
  checked(libbpf_.run(control_, order, -1), "control");
  for (std::uint32_t cpu = 0; cpu < cpus_; ++cpu) {
    int result = 0;
    while ((result = libbpf_.run(control_, on_each_cpu, static_cast<int>(cpu))) > 0) continue;
    if (result != -ENXIO) checked(result, "control");  // That CPU is offline.
  }
}

void Programs::take_ended(const TakeTask& take) {
  take_ended_ = &take;
  checked(libbpf_.consume(rings_.get()), "read a ring of");
}

void Programs::take_sums(const TakeSum& take) {
  read_all<bpf_sum_key, bpf_sum>(globals().side == 0 ? "sums_1" : "sums_0", true, take);
}

void Programs::read_tasks(const TakeTask& take) const {
  // A copy that was made while a program booked time does not add up.
  const auto is_torn = [](const bpf_task& task) {
    return std::accumulate(task.ns, task.ns + STATES, task.first_seen) != task.since;
  };
  read_all<std::uint64_t, bpf_task>("tasks", false, [&](std::uint64_t address, bpf_task task) {
    for (int attempt = 0; attempt < 3 && is_torn(task); ++attempt) {
      if (libbpf_.look_up(map("tasks"), &address, &task) != 0) return;  // It has ended.
    }
    take(task);
  });
}

bpf_globals Programs::globals() const {
  const std::uint32_t only = 0;
  bpf_globals globals{};
  checked(libbpf_.look_up(map(".bss"), &only, &globals), "read a map of");
  return globals;
}

std::vector<bpf_cpu> Programs::cpus() const {
  std::vector<bpf_cpu> all(cpus_);
  for (std::uint32_t cpu = 0; cpu < cpus_; ++cpu)
    checked(libbpf_.look_up(map("cpus"), &cpu, &all[cpu]), "read a map of");
  return all;
}

std::uint64_t Programs::skipped_runs() const {
  std::uint64_t skipped = 0;
  for (const char* name : names_) {
    const std::string path =
        fmt::format("{}/self/fdinfo/{}", roots_.procfs, libbpf_.program_fd(object_.get(), name));
    const std::string text = read_if_present(path).value_or("");
    const auto fields = words(text);
    const auto key = std::ranges::find(fields, "recursion_misses:");
    if (fields.end() - key > 1) skipped += parse_unsigned(key[1]).value_or(0);
  }
  return skipped;
}

MachineFact bpf_fact(const Roots& roots) {
  try {
    const Programs programs(roots, {.sched = 1, .syscalls = 1}, std::size_t{64} << 10, 1);
    return {"bpf", true, "--sched and --syscalls add up in the kernel"};
  } catch (const Error& error) {
    const std::string_view problem = error.what();
    const std::size_t end = std::min(problem.find('\n'), problem.rfind("; "));
    return {"bpf", false,
            fmt::format("{}, so --sched and --syscalls use samples", problem.substr(0, end)),
            end == problem.npos ? "see -v" : std::string(trim(problem.substr(end + 1)))};
  }
}

}  // namespace forge_stat::collect
