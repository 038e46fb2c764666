#include "base/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <memory>
#include <tuple>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::inline base {
namespace {

// A file that does not exist yet is known by its folder and its name.
std::optional<std::tuple<dev_t, ino_t, std::string>> identity_of(const std::string& path) {
  struct stat about{};
  if (stat(path.c_str(), &about) == 0) {
    if (!S_ISREG(about.st_mode)) return std::nullopt;
    return {{about.st_dev, about.st_ino, ""}};
  }
  const std::string end = follow_links(path);
  const std::size_t name = end.rfind('/') + 1;
  if (stat((end.substr(0, name) + ".").c_str(), &about) != 0) return std::nullopt;
  return {{about.st_dev, about.st_ino, end.substr(name)}};
}

// Call this right after a failure.
void require_absence(const std::string& path) {
  const int code = errno;
  if (code != ENOENT && code != ENOTDIR) throw system_error("cannot read " + quote(path), code);
}

}  // namespace

std::optional<std::string> read_file(const std::string& path, std::size_t most_bytes) {
  const Fd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!fd) return std::nullopt;
  std::string text;
  std::array<char, 4096> block;
  while (text.size() <= most_bytes) {
    const ssize_t got = ::read(fd.get(), block.data(), block.size());
    if (got == 0) return text;
    if (got > 0) {
      text.append(block.data(), got);
    } else if (errno != EINTR) {
      return std::nullopt;
    }
  }
  errno = EFBIG;
  return std::nullopt;
}

std::optional<std::string> read_trimmed(const std::string& path) {
  const auto text = read_file(path);
  return text ? std::optional<std::string>(trim(*text)) : std::nullopt;
}

std::optional<std::int64_t> read_integer(const std::string& path) {
  const auto text = read_trimmed(path);
  if (!text) return std::nullopt;
  const auto value = parse_signed(*text);
  if (!value) errno = EINVAL;
  return value;
}

std::optional<std::vector<std::string>> list_folder(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder) return std::nullopt;
  std::vector<std::string> names;
  errno = 0;
  for (; const dirent* entry = readdir(folder.get()); errno = 0) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) return std::nullopt;
  std::ranges::sort(names);
  return names;
}

std::optional<std::string> read_if_present(const std::string& path) {
  auto text = read_trimmed(path);
  if (!text) require_absence(path);
  return text;
}

std::optional<std::int64_t> read_integer_if_present(const std::string& path) {
  const auto number = read_integer(path);
  if (!number) require_absence(path);
  return number;
}

std::vector<std::string> list_folder_or_empty(const std::string& path) {
  auto names = list_folder(path);
  if (!names) require_absence(path);
  return std::move(names).value_or(std::vector<std::string>());
}

std::string trusted_program_folder() {
  std::array<char, PATH_MAX> program{};
  if (readlink("/proc/self/exe", program.data(), program.size() - 1) <= 0) return "";
  const std::string folder(folder_of(program.data()));
  struct stat parent{};
  return stat((folder + "..").c_str(), &parent) == 0 && (parent.st_mode & S_ISVTX) == 0 ? folder
                                                                                        : "";
}

bool file_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

std::string file_version(const std::string& path) {
  struct stat about{};
  if (stat(path.c_str(), &about) != 0) return "";
  return fmt::format("{} {} {} {}.{}", about.st_dev, about.st_ino, about.st_size,
                     about.st_mtim.tv_sec, about.st_mtim.tv_nsec);
}

std::string follow_links(std::string path) {
  constexpr int kMostLinks = 40;  // As in the kernel.
  std::array<char, PATH_MAX> buffer;
  for (int links = 0; links < kMostLinks; ++links) {
    const ssize_t size = readlink(path.c_str(), buffer.data(), buffer.size());
    if (size <= 0) break;
    path.erase(buffer[0] == '/' ? 0 : folder_of(path).size()).append(buffer.data(), size);
  }
  return path;
}

bool same_file(const std::string& path, int fd) {
  struct stat about{};
  return fstat(fd, &about) == 0 &&
         identity_of(path) == std::tuple(about.st_dev, about.st_ino, std::string());
}

bool same_file(const std::string& one, const std::string& other) {
  const auto identity = identity_of(one);
  return identity && identity == identity_of(other);
}

std::string temporary_folder() {
  const std::string_view chosen = environment_value("TMPDIR");
  return std::string(chosen.empty() ? "/tmp" : chosen);
}

Fd open_temporary_file() {
  std::string path = temporary_folder() + "/forge-stat-XXXXXX";
  Fd file(::mkostemp(path.data(), O_CLOEXEC));
  if (file) ::unlink(path.c_str());
  return file;
}

int check_spare_descriptors(std::size_t count) {
  std::vector<Fd> spares(count);
  for (Fd& spare : spares) {
    // A copy costs far less than another open.
    const Fd& first = spares.front();
    spare.reset(first ? fcntl(first.get(), F_DUPFD_CLOEXEC, 0) : ::open("/", O_PATH | O_CLOEXEC));
    if (!spare) return errno;
  }
  return 0;
}

bool is_inherited(int fd, int access) {
  // Everything that we open ourselves is close-on-exec.
  const int mode = fcntl(fd, F_GETFL) & O_ACCMODE;
  return fcntl(fd, F_GETFD) == 0 && (mode == access || mode == O_RDWR);
}

}  // namespace forge_stat::inline base
