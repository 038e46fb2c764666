#include "kernel/executable.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"

namespace forge_stat::kernel {
namespace {

bool is_allowed(const std::string& path, int mode) {
  return faccessat(AT_FDCWD, path.c_str(), mode, AT_EACCESS) == 0;
}

// 0, or the errno that exec would give. Fills in `about`.
int obstacle_to_running(const std::string& path, struct stat& about) {
  if (stat(path.c_str(), &about) != 0) return errno;
  if (S_ISDIR(about.st_mode)) return EISDIR;
  return S_ISREG(about.st_mode) && is_allowed(path, X_OK) ? 0 : EACCES;
}

bool changes_identity(const std::string& path, const struct stat& about) {
  const bool new_user = (about.st_mode & S_ISUID) != 0 && about.st_uid != geteuid();
  const bool new_group =
      (about.st_mode & (S_ISGID | S_IXGRP)) == (S_ISGID | S_IXGRP) && about.st_gid != getegid();
  if (!new_user && !new_group) return false;

  // The bits mean nothing on a script, on a nosuid mount, or under no_new_privs.
  struct statvfs mount{};
  if (statvfs(path.c_str(), &mount) == 0 && (mount.f_flag & ST_NOSUID) != 0) return false;
  return prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1 &&
         !read_file(path).value_or("").starts_with("#!");
}

Executable found_at(const std::string& path, const struct stat& about,
                    std::vector<std::string> arguments) {
  const bool is_protected = !is_allowed(path, R_OK) || changes_identity(path, about);
  return {path, std::move(arguments),
          is_protected && read_integer("/proc/sys/fs/suid_dumpable") != 1};
}

}  // namespace

LaunchError::LaunchError(const std::string& program, int code)
    : Error(
          fmt::format("cannot run {}: {}", quote(program),
                      code == ENOENT && program.find('/') == std::string::npos ? "command not found"
                                                                               : errno_text(code)),
          code) {}

Executable Executable::find(std::vector<std::string> arguments) {
  const std::string name = arguments.front();
  struct stat about{};
  if (name.empty() || name.find('/') != std::string::npos) {
    if (const int obstacle = obstacle_to_running(name, about)) throw LaunchError(name, obstacle);
    return found_at(name, about, std::move(arguments));
  }
  int cause = ENOENT;
  const char* search_path = std::getenv("PATH");
  for (const auto folder : split(search_path != nullptr ? search_path : "/bin:/usr/bin", ':')) {
    const std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    const int obstacle = obstacle_to_running(path, about);
    if (obstacle == 0) return found_at(path, about, std::move(arguments));
    if (obstacle == EACCES && file_exists(path)) cause = EACCES;
  }
  throw LaunchError(name, cause);
}

}  // namespace forge_stat::kernel
