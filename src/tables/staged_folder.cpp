#include "tables/staged_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/write.hpp"
#include "tables/mapfile.hpp"

namespace forge_stat::tables {
namespace {

Error cannot_write(const std::string& path, int code) {
  return system_error("cannot write " + quote(path), code);
}

// Makes the folders that `path` leads through, after its first `known` bytes.
void make_parents(const std::string& path, std::size_t known) {
  for (std::size_t end = known; (end = path.find('/', end + 1)) != path.npos;) {
    const std::string folder = path.substr(0, end);
    if (mkdir(folder.c_str(), 0777) == 0) continue;
    if (const int code = errno; !file_exists(folder)) throw cannot_write(folder, code);
  }
}

// It follows no symbolic link, since unlink() takes those.
void remove_tree(const std::string& path) {
  if (unlink(path.c_str()) == 0 || errno != EISDIR) return;
  for (const std::string& name : list_folder_or_empty(path)) remove_tree(path + "/" + name);
  rmdir(path.c_str());
}

}  // namespace

StagedFolder::StagedFolder(std::string destination)
    : destination_(std::move(destination)), draft_(destination_ + ".draft") {
  make_parents(destination_, 0);
  const std::string lock = destination_ + ".lock";
  lock_.reset(open(lock.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!lock_ || TEMP_FAILURE_RETRY(flock(lock_.get(), LOCK_EX)) != 0) {
    throw cannot_write(lock, errno);
  }
  remove_tree(draft_);  // An import that was killed may have left one.
  if (mkdir(draft_.c_str(), 0777) != 0) throw cannot_write(draft_, errno);
}

StagedFolder::~StagedFolder() { remove_tree(draft_); }

void StagedFolder::write(std::string_view path, std::string_view content) {
  const std::string whole = fmt::format("{}/{}", draft_, path);
  if (!is_plain_path(path)) throw cannot_write(whole, EINVAL);
  make_parents(whole, draft_.size());
  Fd file(open(whole.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666));
  int code = file ? write_all(file.get(), content) : errno;
  if (code == 0 && close(file.release()) != 0) code = errno;
  if (code != 0) throw cannot_write(whole, code);
}

// The old folder ends up as the draft, which is then removed.
void StagedFolder::commit() {
  const char* const from = draft_.c_str();
  const char* const to = destination_.c_str();
  if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_EXCHANGE) == 0 || rename(from, to) == 0)
    return;
  // NFS cannot exchange two names, so for a moment there are no tables there.
  const std::string old = destination_ + ".old";
  remove_tree(old);
  if (rename(to, old.c_str()) != 0) throw cannot_write(destination_, errno);
  if (rename(from, to) != 0) {
    const int code = errno;
    rename(old.c_str(), to);
    throw cannot_write(destination_, code);
  }
  remove_tree(old);
}

}  // namespace forge_stat::tables
