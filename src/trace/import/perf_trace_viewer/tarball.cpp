// Reads the tarball that perf-trace-viewer's `collect` script makes. It holds `perf script` text,
// and a list of the processes before and after the recording.

#include <algorithm>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "trace/import/archive/archive_reader.hpp"
#include "trace/import/line_reader.hpp"
#include "trace/scan.hpp"

namespace forge_stat::trace {
namespace {

// A set of pids in at most 512 KiB. It never holds one that Linux cannot give out.
class PidBitmap {
 public:
  // Returns whether the pid is new.
  bool add(std::int32_t pid) {
    constexpr std::int32_t kPidLimit = 1 << 22;
    if (pid < 0 || pid >= kPidLimit) return false;
    const auto index = static_cast<std::size_t>(pid);
    if (index >= present_.size()) present_.resize(index + 1);
    if (present_[index]) return false;
    present_[index] = true;
    return true;
  }

 private:
  std::vector<bool> present_;
};

struct ListedProcess {
  std::int32_t pid = 0;
  std::int32_t parent = 0;
  std::string_view comm;
  bool kernel_thread = false;
};

// A line of /proc/PID/stat: "PID (COMM) STATE PPID PGRP SESSION TTY TPGID FLAGS ...".
std::optional<ListedProcess> parse_listed_process(std::string_view line) {
  constexpr std::uint64_t kKernelThreadFlag = 0x00200000;
  ListedProcess process;
  if (!scan::take_number(line, process.pid)) return std::nullopt;
  if (!scan::take_token(line, "(")) return std::nullopt;
  const std::size_t close = line.rfind(')');
  if (close == std::string_view::npos) return std::nullopt;
  process.comm = line.substr(0, close);
  line.remove_prefix(close + 1);
  take_word(line);
  std::string_view parent = take_word(line);
  for (int skipped = 0; skipped < 4; ++skipped) take_word(line);
  const std::optional<std::uint64_t> flags = parse_unsigned(take_word(line));
  if (!flags || !scan::take_number(parent, process.parent)) return std::nullopt;
  process.kernel_thread = (*flags & kKernelThreadFlag) != 0;
  return process;
}

// This sits between the text's reader and the sink to learn which tasks the text names. If the list
// of processes comes second in the tarball, it must not replace those newer names.
class ViewerTarballReader final : public ForwardingSink {
 public:
  ViewerTarballReader(UnpackState& unpacking, Sink& sink)
      : ForwardingSink(sink), unpacking_(unpacking) {}

  TraceFacts read(ByteSource& source) {
    ArchiveReader tarball(source, "tar", unpacking_);
    while (const std::optional<std::string> path = tarball.next_member()) {
      try {
        read_member(file_name_of(*path), tarball);
      } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", printable(*path), error.what()), error.code());
      }
    }
    if (!facts_) {
      throw Error(unpacking_.cut_short
                      ? "the tarball was cut short before perf.data.txt"
                      : "the tarball holds no perf.data.txt, so it is not from `collect`");
    }
    if (facts_->machine.kernel.empty()) facts_->machine.kernel = kernel_;
    std::ranges::sort(kernel_threads_);
    facts_->kernel_threads = std::move(kernel_threads_);
    report_cut_archive(unpacking_, *facts_);
    return std::move(*facts_);
  }

  void take(const Record& record) override {
    if (record.kind == Record::Kind::comm || record.kind == Record::Kind::fork) {
      named_.add(record.tid);
    }
    ForwardingSink::take(record);
  }

 private:
  void read_member(std::string_view name, ByteSource& member) {
    if (name == "perf-mdata.txt") {
      PeekSource text(member);
      read_metadata(text);
    } else if (name == "perf.data.txt" || name == "perf.data.txt.gz") {
      if (facts_) throw Error("the tarball holds more than one recording");
      PeekSource packed(member);
      with_decompressed(packed, unpacking_, [&](PeekSource& text) {
        facts_ = kPerfScriptImporter.read({text, unpacking_}, *this);
      });
    }
  }

  // Other lines are skipped: `cat` leaves an error here for each process that ended meanwhile.
  void read_metadata(PeekSource& text) {
    LineReader lines(text);
    bool before = true;
    while (const auto next = lines.next()) {
      if (lines.unterminated() && unpacking_.cut_short) return;
      std::string_view line = scan::skip_blanks(*next);
      if (scan::take(line, "##")) {
        before = trim(line) != "after";
      } else if (scan::take(line, "# system:")) {
        const std::vector<std::string_view> uname = words(line);
        if (uname.size() > 2) kernel_ = uname[2];
      } else if (const auto process = parse_listed_process(line)) {
        if (process->kernel_thread && known_kernel_threads_.add(process->pid)) {
          kernel_threads_.push_back(process->pid);
        }
        if (before && named_.add(process->pid)) announce(*process);
      }
    }
  }

  void announce(const ListedProcess& process) {
    ForwardingSink::take({.kind = Record::Kind::fork,
                          .pid = process.pid,
                          .tid = process.pid,
                          .parent_pid = process.parent,
                          .parent_tid = process.parent});
    ForwardingSink::take(
        {.kind = Record::Kind::comm, .pid = process.pid, .tid = process.pid, .comm = process.comm});
  }

  UnpackState& unpacking_;
  std::optional<TraceFacts> facts_;
  std::string kernel_;
  PidBitmap named_;
  PidBitmap known_kernel_threads_;
  std::vector<std::int32_t> kernel_threads_;
};

bool is_tarball(const ImportInput& input) {
  constexpr std::size_t kMagicOffset = 257;
  const std::string_view start = input.stream.start();
  return start.size() > kMagicOffset && start.substr(kMagicOffset).starts_with("ustar") &&
         start.substr(0, kMagicOffset).find('\0') != std::string_view::npos;
}

TraceFacts read_viewer_tarball(const ImportInput& input, Sink& sink) {
  return ViewerTarballReader(input.unpacking, sink).read(input.stream);
}

}  // namespace

const Importer kPerfTraceViewerImporter{is_tarball, read_viewer_tarball};

}  // namespace forge_stat::trace
