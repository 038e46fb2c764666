#include "trace/import/temporary_copy.hpp"

#include <cerrno>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/write.hpp"

namespace forge_stat::trace {

Fd copy_to_temporary_file(std::string start, ByteSource& source) {
  const auto failure = [](int code) {
    return system_error("cannot copy the recording to " + quote(temporary_folder()), code,
                        "Name the file itself, or set TMPDIR to a folder with room for it.");
  };
  Fd file = open_temporary_file();
  if (!file) throw failure(errno);
  for (std::string bytes = std::move(start); !bytes.empty();
       bytes = source.read_up_to(std::size_t{256} << 10)) {
    if (const int code = write_all(file.get(), bytes); code != 0) throw failure(code);
  }
  return file;
}

}  // namespace forge_stat::trace
