#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

namespace forge_stat::inline base {

inline constexpr std::size_t kMaxTextFileBytes = std::size_t{64} << 20;

// These read the small text files of sysfs, tracefs and procfs. On failure they return nothing and
// leave the cause in errno: EFBIG past the limit.
std::optional<std::string> read_file(const std::string& path,
                                     std::size_t most_bytes = kMaxTextFileBytes);
std::optional<std::string> read_trimmed(const std::string& path);
std::optional<std::int64_t> read_integer(const std::string& path);

// The names in a folder, sorted, without "." and "..".
std::optional<std::vector<std::string>> list_folder(const std::string& path);

// For what a machine may lack. Only absence gives nothing: these throw Error for any other failure,
// since a default in place of the real content would change a count.
std::optional<std::string> read_if_present(const std::string& path);
std::optional<std::int64_t> read_integer_if_present(const std::string& path);
std::vector<std::string> list_folder_or_empty(const std::string& path);

// "c" and "a/b/" for "a/b/c". The folder is empty if the path has no slash.
constexpr std::string_view file_name_of(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}
constexpr std::string_view folder_of(std::string_view path) {
  return path.substr(0, path.rfind('/') + 1);
}

// The folder of this program, with its slash, for finding what was installed with it. Empty if that
// is not to be trusted: beside /tmp/FOLDER lie /tmp/lib and /tmp/share, which anyone can create.
std::string trusted_program_folder();

bool file_exists(const std::string& path);

// Text that changes when the file is written or replaced. Empty if there is no such file.
std::string file_version(const std::string& path);

// Where a chain of symbolic links ends, whether or not there is a file.
std::string follow_links(std::string path);

// Whether two paths lead to one regular file, or would once it was made.
bool same_file(const std::string& one, const std::string& other);

// Whether `path` leads to the regular file that is open as `fd`.
bool same_file(const std::string& path, int fd);

// TMPDIR, or else /tmp.
std::string temporary_folder();

// A new file there that has no name, and so goes when it is closed. On failure errno has the cause.
Fd open_temporary_file();

// Returns 0 if `count` more descriptors could be opened, and otherwise the errno.
int check_spare_descriptors(std::size_t count);

// Whether our parent left this descriptor open for `access`, O_RDONLY or O_WRONLY.
bool is_inherited(int fd, int access);

}  // namespace forge_stat::inline base
