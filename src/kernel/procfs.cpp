#include "kernel/procfs.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <charconv>
#include <csignal>
#include <span>

#include "base/clock.hpp"
#include "base/text.hpp"

namespace forge_stat::kernel {
namespace {

constexpr std::uint64_t kExitingFlag = 0x4;  // PF_EXITING
constexpr std::uint64_t kKernelThreadFlag = 0x200000;

// Made without allocating, since a region's edge reads /proc.
class Path {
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

Fd open_in(const Fd& root, const Path& path) {
  return Fd(openat(root.get(), path.c_str(), O_RDONLY | O_CLOEXEC));
}

std::string_view read_some(const Fd& file, std::span<char> buffer) {
  const ssize_t got = file ? ::read(file.get(), buffer.data(), buffer.size()) : 0;
  return {buffer.data(), got > 0 ? static_cast<std::size_t>(got) : 0};
}

std::optional<TaskStat> read_stat(const Fd& file) {
  std::array<char, 2048> buffer;
  std::string_view text = read_some(file, buffer);
  // The comm before it may hold spaces and parentheses of its own.
  const std::size_t comm_end = text.rfind(')');
  if (comm_end == std::string_view::npos) return std::nullopt;
  text.remove_prefix(comm_end + 1);
  std::array<std::uint64_t, 34> field{};  // Numbered as in proc(5).
  for (std::size_t i = 3; i < field.size(); ++i) {
    const std::string_view word = take_word(text);
    if (word.empty()) return std::nullopt;
    field[i] = parse_unsigned(word).value_or(0);
  }
  return TaskStat{.parent = static_cast<pid_t>(field[4]),
                  .started = field[22],
                  .user_ns = ticks_to_ns(field[14]),
                  .system_ns = ticks_to_ns(field[15]),
                  .reaped_user_ns = ticks_to_ns(field[16]),
                  .reaped_system_ns = ticks_to_ns(field[17]),
                  .exiting = (field[9] & kExitingFlag) != 0,
                  .ignores_sigchld = (field[33] >> (SIGCHLD - 1) & 1) != 0,
                  .kernel_thread = (field[9] & kKernelThreadFlag) != 0};
}

// Each line is "KEY:" and its columns.
class StatusFile {
 public:
  StatusFile(const Fd& root, pid_t tid)
      : size_(read_some(open_in(root, Path("#/status", tid)), buffer_).size()) {}

  [[nodiscard]] std::optional<std::uint64_t> number(std::string_view key, int column = 0) const {
    std::string_view text(buffer_.data(), size_);
    while (!text.starts_with(key) || !text.substr(key.size()).starts_with(':')) {
      const std::size_t end = text.find('\n');
      if (end == std::string_view::npos) return std::nullopt;
      text.remove_prefix(end + 1);
    }
    text.remove_prefix(key.size() + 1);
    for (; column > 0; --column) take_word(text);
    return parse_unsigned(take_word(text));
  }

 private:
  std::array<char, 16384> buffer_;
  std::size_t size_;
};

template <typename Visit>
void for_each_id(const Fd& folder, Visit visit) {
  alignas(dirent64) std::array<char, 8192> buffer;
  for (ssize_t got = 0; (got = getdents64(folder.get(), buffer.data(), buffer.size())) > 0;) {
    for (ssize_t at = 0; at < got;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&buffer[at]);
      if (const auto id = parse_unsigned(entry->d_name)) visit(static_cast<pid_t>(*id));
      at += entry->d_reclen;
    }
  }
}

// The file is a list of numbers, each followed by a space.
void append_ids(const Fd& file, std::vector<pid_t>& ids) {
  std::array<char, 4096> buffer;
  pid_t id = 0;
  for (std::string_view text; !(text = read_some(file, buffer)).empty();) {
    for (const char c : text) {
      if (c >= '0' && c <= '9') {
        id = id * 10 + (c - '0');
      } else if (id != 0) {
        ids.push_back(std::exchange(id, 0));
      }
    }
  }
}

}  // namespace

std::uint64_t ticks_to_ns(std::uint64_t ticks) { return ticks * (kSecond / sysconf(_SC_CLK_TCK)); }

Procfs::Procfs(const std::string& root)
    : root_(::open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {}

std::optional<TaskStat> Procfs::process(pid_t pid) const {
  return read_stat(open_in(root_, Path("#/stat", pid)));
}

// TID/stat would give the whole process.
std::optional<TaskStat> Procfs::thread(pid_t tid) const {
  return read_stat(open_in(root_, Path("#/task/#/stat", tid, tid)));
}

std::string Procfs::comm(pid_t tid) const {
  std::array<char, 128> buffer;
  std::string_view text = read_some(open_in(root_, Path("#/comm", tid)), buffer);
  if (text.ends_with('\n')) text.remove_suffix(1);
  return std::string(text);
}

std::optional<std::uint64_t> Procfs::status(pid_t tid, std::string_view key) const {
  return StatusFile(root_, tid).number(key);
}

bool Procfs::changed_identity(pid_t pid, std::optional<uid_t> user) const {
  const StatusFile file(root_, pid);
  const auto real_user = file.number("Uid");
  return real_user != file.number("Uid", 2) || file.number("Gid") != file.number("Gid", 2) ||
         (real_user && user && *real_user != *user);
}

std::optional<std::uint64_t> Procfs::switches(pid_t tid) const {
  const StatusFile file(root_, tid);
  const auto voluntary = file.number("voluntary_ctxt_switches");
  const auto forced = file.number("nonvoluntary_ctxt_switches");
  return voluntary && forced ? std::optional(*voluntary + *forced) : std::nullopt;
}

std::optional<uid_t> Procfs::owner(pid_t pid) const {
  struct stat about{};
  if (fstatat(root_.get(), Path("#/stat", pid).c_str(), &about, 0) != 0) return std::nullopt;
  return about.st_uid;
}

void Procfs::list_processes(std::vector<pid_t>& ids) const {
  for_each_id(open_in(root_, Path(".")), [&](pid_t pid) { ids.push_back(pid); });
}

void Procfs::list_threads(pid_t pid, std::vector<pid_t>& ids) const {
  for_each_id(open_in(root_, Path("#/task", pid)), [&](pid_t tid) { ids.push_back(tid); });
}

void Procfs::list_children(pid_t pid, std::vector<pid_t>& ids) const {
  if (faccessat(root_.get(), Path("#/task/#/children", pid, pid).c_str(), F_OK, 0) == 0) {
    for_each_id(open_in(root_, Path("#/task", pid)), [&](pid_t tid) {
      append_ids(open_in(root_, Path("#/task/#/children", pid, tid)), ids);
    });
    return;
  }
  // A kernel without CONFIG_PROC_CHILDREN.
  for_each_id(open_in(root_, Path(".")), [&](pid_t other) {
    const auto stat = process(other);
    if (stat && stat->parent == pid) ids.push_back(other);
  });
}

}  // namespace forge_stat::kernel
