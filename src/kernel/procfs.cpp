#include "kernel/procfs.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <utility>

#include "base/clock.hpp"
#include "base/roots.hpp"
#include "base/text.hpp"
#include "kernel/cpu_clock.hpp"
#include "kernel/perf_event.hpp"

namespace forge_stat::kernel {
namespace {

constexpr std::uint64_t kExitingFlag = 0x4;  // PF_EXITING
constexpr std::uint64_t kKernelThreadFlag = 0x200000;

constexpr const char* kProcUnreadable = "/proc could not be read";
constexpr const char* kProcForeign =
    "/proc is not mounted, or belongs to another pid namespace; mount one for this namespace, as "
    "`unshare --mount-proc` does";

constexpr const char* kNoDescriptorForProc =
    "no descriptor was left to read /proc with; raise the limit with `ulimit -n COUNT`";

using StatusBuffer = std::array<char, 16384>;

// Each line of a status file is "KEY:" and its columns.
std::optional<std::uint64_t> status_number(std::string_view text, std::string_view key,
                                           int column = 0) {
  while (!text.starts_with(key) || !text.substr(key.size()).starts_with(':')) {
    const std::size_t end = text.find('\n');
    if (end == std::string_view::npos) return std::nullopt;
    text.remove_prefix(end + 1);
  }
  text.remove_prefix(key.size() + 1);
  for (; column > 0; --column) take_word(text);
  return parse_unsigned(take_word(text));
}

// In the /proc of another pid namespace, our ids would name other tasks.
const char* why_unusable(const Fd& root) {
  if (!root && is_out_of_descriptors(errno)) return kNoDescriptorForProc;
  if (!root) return errno == ENOENT ? kProcForeign : kProcUnreadable;
  std::array<char, 16> self;
  const ssize_t size = readlinkat(root.get(), "self", self.data(), self.size());
  if (size < 0) return errno == ENOENT ? kProcForeign : kProcUnreadable;
  return parse_signed({self.data(), static_cast<std::size_t>(size)}) == getpid() ? nullptr
                                                                                 : kProcForeign;
}

}  // namespace

// Made without allocating, since a region's edge reads /proc.
class Procfs::Path {
 public:
  // The pattern's first # stands for `first`, and its second for `second`.
  explicit Path(std::string_view pattern, pid_t first = 0, pid_t second = 0) {
    char* end = text_.data();
    for (const char c : pattern) {
      if (c == '#') {
        end = std::to_chars(end, &text_.back(), std::exchange(first, second)).ptr;
      } else {
        *end++ = c;
      }
    }
  }
  [[nodiscard]] const char* c_str() const { return text_.data(); }

 private:
  std::array<char, 64> text_{};
};

std::uint64_t ticks_to_ns(std::uint64_t ticks) { return ticks * (kSecond / sysconf(_SC_CLK_TCK)); }

Procfs::Procfs(const std::string& root)
    : root_(::open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)),
      is_real_(root == Roots().procfs),
      unusable_(is_real_ ? why_unusable(root_) : nullptr) {
  if (unusable_ != nullptr) root_.reset();
}

Fd Procfs::open(const Path& path) const {
  return Fd(openat(root_.get(), path.c_str(), O_RDONLY | O_CLOEXEC));
}

// From errno. A missing file alone does not prove that a task is gone.
Unreadable Procfs::failure(pid_t task) const {
  if (unusable_ != nullptr) return {unusable_};
  if (is_out_of_descriptors(errno)) return {kNoDescriptorForProc};
  if (task == 0 || (errno != ENOENT && errno != ESRCH)) return {kProcUnreadable};
  if (is_real_ && (kill(task, 0) == 0 || errno != ESRCH))
    return {"/proc hides one of the tasks, as the mount option hidepid does for other users'"};
  return {"the task has exited", true};
}

Reading<std::string_view> Procfs::read(pid_t task, const Path& path, std::span<char> buffer) const {
  const Fd file = open(path);
  const ssize_t got = file ? ::read(file.get(), buffer.data(), buffer.size()) : -1;
  if (got < 0) return failure(task);
  return std::string_view(buffer.data(), got);
}

Reading<TaskStat> Procfs::read_stat(pid_t task, const Path& path) const {
  std::array<char, 2048> buffer;
  const Reading<std::string_view> whole = read(task, path, buffer);
  if (!whole) return whole.failure();
  // The comm may hold spaces and parentheses of its own.
  std::string_view text = whole->substr(whole->rfind(')') + 1);

  std::array<std::uint64_t, 34> field{};  // Numbered as in proc(5).
  for (std::size_t i = 3; i < field.size(); ++i) {
    const std::string_view word = take_word(text);
    if (word.empty()) return Unreadable{kProcUnreadable};
    if (const auto number = parse_unsigned(word)) field[i] = *number;  // We use no other.
  }
  return TaskStat{
      .parent = static_cast<pid_t>(field[4]),
      .started = field[22],
      .own = {ticks_to_ns(field[14]), ticks_to_ns(field[15]), 0, 0, monotonic_ns()},
      // Every child has page faults, so these change exactly when one is reaped.
      .reaped = {ticks_to_ns(field[16]), ticks_to_ns(field[17]), 0, 0, field[11] + field[13]},
      .threads = field[20],

      .exiting = (field[9] & kExitingFlag) != 0,
      .ignores_sigchld = (field[33] >> (SIGCHLD - 1) & 1) != 0,
      .kernel_thread = (field[9] & kKernelThreadFlag) != 0};
}

Reading<TaskStat> Procfs::process(pid_t pid) const {
  const Reading<TaskStat> in_ticks = read_stat(pid, Path("#/stat", pid));
  const std::optional<Usage> fine = in_ticks && is_real_ ? read_cpu_clocks(pid) : std::nullopt;
  if (!fine) return in_ticks;
  TaskStat stat = *in_ticks;
  stat.own = *fine;

  return stat;
}

// TID/stat would give the whole process.
Reading<TaskStat> Procfs::thread(pid_t tid) const {
  return read_stat(tid, Path("#/task/#/stat", tid, tid));
}

std::string Procfs::comm(pid_t tid) const {
  std::array<char, 128> buffer;
  const Reading<std::string_view> text = read(tid, Path("#/comm", tid), buffer);
  if (!text) return "?";
  return std::string(text->substr(0, text->size() - (text->ends_with('\n') ? 1 : 0)));
}

Reading<std::optional<std::uint64_t>> Procfs::status(pid_t tid, std::string_view key) const {
  StatusBuffer buffer;
  const Reading<std::string_view> text = read(tid, Path("#/status", tid), buffer);
  if (!text) return text.failure();
  return status_number(*text, key);
}

Reading<bool> Procfs::changed_identity(pid_t pid, std::optional<uid_t> user) const {
  StatusBuffer buffer;
  const Reading<std::string_view> text = read(pid, Path("#/status", pid), buffer);
  if (!text) return text.failure();
  const auto real_user = status_number(*text, "Uid");
  return real_user != status_number(*text, "Uid", 2) ||
         status_number(*text, "Gid") != status_number(*text, "Gid", 2) ||
         (real_user && user && *real_user != *user);
}

Reading<std::uint64_t> Procfs::switches(pid_t tid) const {
  StatusBuffer buffer;
  const Reading<std::string_view> text = read(tid, Path("#/status", tid), buffer);
  if (!text) return text.failure();
  const auto voluntary = status_number(*text, "voluntary_ctxt_switches");
  const auto forced = status_number(*text, "nonvoluntary_ctxt_switches");
  if (!voluntary || !forced) return Unreadable{kProcUnreadable};
  return *voluntary + *forced;
}

Reading<uid_t> Procfs::owner(pid_t pid) const {
  struct stat about{};
  if (fstatat(root_.get(), Path("#/stat", pid).c_str(), &about, 0) != 0) return failure(pid);
  return about.st_uid;
}

// Stops at the first visit that fails for another reason than that its task is gone.
template <typename Visit>
Reading<> Procfs::for_each_id(pid_t task, const Path& folder, Visit visit) const {
  const Fd listing = open(folder);
  if (!listing) return failure(task);
  alignas(dirent64) std::array<char, 8192> buffer;
  while (const ssize_t got = getdents64(listing.get(), buffer.data(), buffer.size())) {
    if (got < 0) return failure(task);
    for (ssize_t at = 0; at < got;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer[at]);
      at += entry->d_reclen;
      const auto id = parse_unsigned(entry->d_name);
      const Reading<> visited = id ? visit(static_cast<pid_t>(*id)) : Reading<>();
      if (visited.failed()) return visited;
    }
  }
  return {};
}

Reading<> Procfs::list_processes(std::vector<pid_t>& ids) const {
  return for_each_id(0, Path("."), [&](pid_t pid) {
    ids.push_back(pid);
    return Reading<>();
  });
}

Reading<> Procfs::list_threads(pid_t pid, std::vector<pid_t>& ids) const {
  return for_each_id(pid, Path("#/task", pid), [&](pid_t tid) {
    ids.push_back(tid);
    return Reading<>();
  });
}

// The file is a list of numbers, each followed by a space.
Reading<> Procfs::append_children(pid_t pid, pid_t tid, std::vector<pid_t>& ids) const {
  const Fd file = open(Path("#/task/#/children", pid, tid));
  if (!file) return failure(tid);
  std::array<char, 4096> buffer;
  pid_t id = 0;
  while (const ssize_t got = ::read(file.get(), buffer.data(), buffer.size())) {
    if (got < 0) return failure(tid);
    for (const char c : std::string_view(buffer.data(), got)) {
      if (c >= '0' && c <= '9') {
        id = id * 10 + (c - '0');
      } else if (id != 0) {
        ids.push_back(std::exchange(id, 0));
      }
    }
  }
  return {};
}

Reading<> Procfs::list_children(pid_t pid, std::vector<pid_t>& ids) const {
  if (faccessat(root_.get(), Path("#/task/#/children", pid, pid).c_str(), F_OK, 0) == 0) {
    return for_each_id(pid, Path("#/task", pid),
                       [&](pid_t tid) { return append_children(pid, tid, ids); });
  }
  if (const Reading<TaskStat> parent = thread(pid); !parent) return parent.failure();
  // A kernel without CONFIG_PROC_CHILDREN.
  return for_each_id(0, Path("."), [&](pid_t other) -> Reading<> {
    const Reading<TaskStat> stat = read_stat(other, Path("#/stat", other));
    if (!stat) return stat.failure();
    if (stat->parent == pid) ids.push_back(other);
    return {};
  });
}

}  // namespace forge_stat::kernel
