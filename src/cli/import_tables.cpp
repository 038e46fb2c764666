#include "cli/import_tables.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>

#include "base/escape.hpp"
#include "base/fd.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "cli/progress_line.hpp"
#include "cli/terminal.hpp"
#include "tables/installer.hpp"
#include "tables/table_file.hpp"
#include "tables/tables.hpp"
#include "trace/import/archive/archive_reader.hpp"

namespace forge_stat::cli {
namespace {

// A kernel's tarball takes many seconds to decompress, so this shows how far it has been read.
class TarballSource final : public trace::ByteSource {
 public:
  TarballSource(int fd, off_t size) : fd_(fd), size_(static_cast<double>(size)) {}

  std::size_t read(std::span<char> buffer) override {
    const ssize_t got = TEMP_FAILURE_RETRY(::read(fd_, buffer.data(), buffer.size()));
    if (got < 0) throw system_error("cannot read it", errno);
    done_ += static_cast<double>(got);
    if (done_ <= size_ && got > 0) progress_.on_progress(done_ / size_, "unpacking");
    return got;
  }

 private:
  int fd_;
  double size_;
  double done_ = 0;
  ProgressLine progress_{true};
};

std::string read_table_member(trace::ArchiveReader& tarball, const std::string& name) {
  std::string content;
  std::array<char, std::size_t{64} << 10> block;
  while (const std::size_t size = tarball.read(block)) {
    content.append(block.data(), size);
    if (content.size() > tables::kMaxTableFileBytes) {
      throw Error(fmt::format("{} is larger than {} MiB", tables::excerpt(name),
                              tables::kMaxTableFileBytes >> 20));
    }
  }
  return content;
}

tables::ImportedFiles read_table_tarball(int fd, off_t size) {
  constexpr std::size_t kMagicOffset = 257;
  TarballSource bytes(fd, size);
  trace::PeekSource source(bytes);
  trace::UnpackState unpacking;
  tables::ImportedFiles files;
  trace::with_decompressed(source, unpacking, [&](trace::PeekSource& inside) {
    if (inside.start().find("ustar", kMagicOffset) != kMagicOffset) {
      if (unpacking.cut_short) return;
      throw Error("it is neither a folder nor a tarball");
    }
    trace::ArchiveReader tarball(inside, "tar", unpacking);
    while (const auto name = tarball.next_member()) {
      if (tables::ImportedFiles::wants(*name)) files.add(*name, read_table_member(tarball, *name));
    }
  });
  if (unpacking.cut_short) throw Error("it was cut short");
  return files;
}

tables::ImportedFiles read_table_source(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  struct stat about{};
  if (!file || fstat(file.get(), &about) != 0) throw Error(errno_text(errno), errno);
  return S_ISDIR(about.st_mode) ? tables::ImportedFiles::from_folder(path)
                                : read_table_tarball(file.get(), about.st_size);
}

std::string describe_import(const tables::ImportSummary& summary) {
  return fmt::format(
      "  {}: {} models, with {} events and {} metrics{}\n", to_string(summary.architecture),
      summary.models, summary.events, summary.metrics,
      summary.kept_models == 0 ? "" : fmt::format("; {} other models kept", summary.kept_models));
}

}  // namespace

void import_tables(const std::string& path, const Roots& roots) {
  const std::string destination = tables::user_folder();
  if (destination.empty()) throw Error("there is no folder for tables: set HOME or XDG_DATA_HOME");
  std::string text = fmt::format("Installed in {}:\n", printable(destination));
  try {
    for (const auto& summary : tables::install(read_table_source(path), path, destination)) {
      text += describe_import(summary);
    }
  } catch (const Error& error) {
    throw Error(fmt::format("cannot import {}: {}", quote(path), error.what()), error.code());
  }

  Roots installed = roots;
  installed.tables = destination;
  tables::Tables tables(installed);
  const tables::ModelTable* model = tables.model();
  text += model != nullptr ? fmt::format("This CPU, {}, has the table {}.\n",
                                         printable(tables.cpu().text), model->row.folder)
                           : "None of them is for this CPU.\n";
  print_to_stdout(text);
  if (!environment_value("FORGE_STAT_TABLES").empty()) {
    tell_user("warning: they are not used while FORGE_STAT_TABLES is set");
  }
}

}  // namespace forge_stat::cli
