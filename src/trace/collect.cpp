#include "trace/collect.hpp"

#include <algorithm>

#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "trace/line_reader.hpp"
#include "trace/script_scan.hpp"
#include "trace/script_text.hpp"

namespace forge_stat::impl {
namespace {

// A set of pids in at most 512 KiB. It never holds one that Linux cannot give out.
class CollectedPids {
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

struct CollectedProcess {
  std::int32_t pid = 0;
  std::int32_t parent = 0;
  std::string_view comm;
  bool kernel_thread = false;
};

// A line of /proc/PID/stat: "PID (COMM) STATE PPID PGRP SESSION TTY TPGID FLAGS ...".
std::optional<CollectedProcess> parse_collected_process(std::string_view line) {
  constexpr std::uint64_t kKernelThreadFlag = 0x00200000;
  CollectedProcess process;
  if (!scan::take_number(line, process.pid)) return std::nullopt;
  line = scan::skip_blanks(line);
  const std::size_t close = line.rfind(')');
  if (!line.starts_with('(') || close == std::string_view::npos) return std::nullopt;
  process.comm = line.substr(1, close - 1);
  line.remove_prefix(close + 1);
  take_word(line);
  std::string_view parent = take_word(line);
  for (int skipped = 0; skipped < 4; ++skipped) take_word(line);
  const std::optional<std::uint64_t> flags = parse_unsigned(take_word(line));
  if (!flags || !scan::take_number(parent, process.parent)) return std::nullopt;
  process.kernel_thread = (*flags & kKernelThreadFlag) != 0;
  return process;
}

// It stands between the text and the sink to see which tasks the text names: if the list of
// processes comes second, it must not undo what has happened since.
class CollectReader final : public Sink {
 public:
  CollectReader(Wrapping& wrapping, Sink& sink) : wrapping_(wrapping), sink_(sink) {}

  TraceFacts read(ByteSource& source) {
    Unpacker tarball(source, "tar", wrapping_);
    while (const std::optional<std::string> path = tarball.next_member()) {
      try {
        read_member(std::string_view(*path).substr(path->rfind('/') + 1), tarball);
      } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", printable(*path), error.what()), error.code());
      }
    }
    if (!facts_) {
      throw Error(wrapping_.cut_short
                      ? "the tarball was cut short before perf.data.txt"
                      : "the tarball holds no perf.data.txt, so it is not from `collect`");
    }
    if (facts_->machine.kernel.empty()) facts_->machine.kernel = kernel_;
    std::sort(kernel_threads_.begin(), kernel_threads_.end());
    facts_->kernel_threads = std::move(kernel_threads_);
    return std::move(*facts_);
  }

  [[nodiscard]] bool needs_order() const override { return sink_.needs_order(); }
  bool declare(const EventType& event) override { return sink_.declare(event); }

  void take(const Record& record) override {
    if (record.kind == Record::Kind::comm || record.kind == Record::Kind::fork) {
      named_.add(record.tid);
    }
    sink_.take(record);
  }

 private:
  void read_member(std::string_view name, ByteSource& member) {
    if (name == "perf-mdata.txt") {
      PeekSource text(member);
      read_metadata(text);
    } else if (name == "perf.data.txt" || name == "perf.data.txt.gz") {
      if (facts_) throw Error("the tarball holds more than one recording");
      PeekSource packed(member);
      with_decompressed(packed, wrapping_, [&](PeekSource& text) {
        facts_ = read_script_text(text, wrapping_, *this);
      });
    }
  }

  // Other lines are passed over: `cat` complains here of each process that ends as it is listed.
  void read_metadata(PeekSource& text) {
    LineReader lines(text);
    bool before = true;
    while (const auto next = lines.next()) {
      if (lines.unterminated() && wrapping_.cut_short) return;
      std::string_view line = scan::skip_blanks(*next);
      if (scan::take(line, "##")) {
        before = trim(line) != "after";
      } else if (scan::take(line, "# system:")) {
        const std::vector<std::string_view> uname = words(line);
        if (uname.size() > 2) kernel_ = uname[2];
      } else if (const auto process = parse_collected_process(line)) {
        if (process->kernel_thread && known_kernel_threads_.add(process->pid)) {
          kernel_threads_.push_back(process->pid);
        }
        if (before && named_.add(process->pid)) introduce(*process);
      }
    }
  }

  void introduce(const CollectedProcess& process) {
    sink_.take({.kind = Record::Kind::fork,
                .pid = process.pid,
                .tid = process.pid,
                .parent_pid = process.parent,
                .parent_tid = process.parent});
    sink_.take(
        {.kind = Record::Kind::comm, .pid = process.pid, .tid = process.pid, .comm = process.comm});
  }

  Wrapping& wrapping_;
  Sink& sink_;
  std::optional<TraceFacts> facts_;
  std::string kernel_;
  CollectedPids named_;
  CollectedPids known_kernel_threads_;
  std::vector<std::int32_t> kernel_threads_;
};

}  // namespace

TraceFacts read_collect_tarball(ByteSource& source, Wrapping& wrapping, Sink& sink) {
  return CollectReader(wrapping, sink).read(source);
}

}  // namespace forge_stat::impl
