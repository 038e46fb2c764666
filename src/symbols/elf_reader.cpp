#include "symbols/elf_reader.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <list>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/module.hpp"
#include "base/text.hpp"
#include "symbols/module/dwarf.hpp"

namespace forge_stat::symbols {
namespace {

constexpr char kAboutNames = 'n', kAboutSources = 's', kAboutFrames = 'f';
constexpr std::size_t kLongestName = 4096;
constexpr std::size_t kMostOpenFiles = 64;
constexpr int kPatienceMs = 20'000;  // And a second more for each 10 MB of the file.
constexpr int kDownloadPatienceMs = 600'000;

// It is followed by the offsets and the path.
struct Question {
  std::uint64_t topic;
  std::uint64_t inode;
  std::uint64_t changed_ns;
  std::uint64_t offsets;
};

template <typename Value>
std::string_view raw_bytes(const Value* values, std::size_t count = 1) {
  return {reinterpret_cast<const char*>(values), count * sizeof(Value)};
}

bool send_message(int socket, std::string_view content) {
  const auto size = static_cast<std::uint32_t>(content.size());
  const std::string message = std::string(raw_bytes(&size)).append(content);
  for (std::string_view rest = message; !rest.empty();) {
    const ssize_t sent = TEMP_FAILURE_RETRY(send(socket, rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent <= 0) return false;
    rest.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

std::optional<std::string> receive_message(int socket, int patience_ms) {
  const auto fill = [&](void* bytes, std::size_t size) {
    pollfd ready{socket, POLLIN, 0};
    for (std::size_t done = 0; done < size;) {
      if (TEMP_FAILURE_RETRY(poll(&ready, 1, patience_ms)) <= 0) return false;
      const ssize_t got = ::read(socket, static_cast<char*>(bytes) + done, size - done);
      if (got <= 0) return false;
      done += static_cast<std::size_t>(got);
    }
    return true;
  };
  std::uint32_t size = 0;
  if (!fill(&size, sizeof(size))) return std::nullopt;
  std::string content(size, '\0');
  return fill(content.data(), size) ? std::optional(std::move(content)) : std::nullopt;
}

// The child's side. An empty answer means that the file cannot be read.
class ElfServer {
 public:
  explicit ElfServer(const DebugFileOptions& options)
      : dwarf_(load_module<DwarfModule>("libdw.so.1 is missing: install libdw1")) {
    for (const std::string& folder : options.folders) debug_path_ += ':' + folder;
    debug_path_ += ":.debug:/usr/lib/debug";
    // libdw would otherwise ask those servers by itself, and some systems set this for everyone.
    if (!options.downloads) unsetenv("DEBUGINFOD_URLS");
  }

  std::string answer(std::string_view message) {
    Question question{};
    std::memcpy(&question, message.data(), sizeof(question));
    std::vector<std::uint64_t> offsets(question.offsets);
    const std::size_t bytes = offsets.size() * sizeof(std::uint64_t);
    std::memcpy(offsets.data(), message.data() + sizeof(question), bytes);
    DwarfModule::File* file =
        open({Gap::none, std::string(message.substr(sizeof(question) + bytes)), question.inode,
              question.changed_ns});
    std::string reply;
    if (file == nullptr) return reply;
    const auto add_text = [&](const char* text) {
      if (text != nullptr) reply.append(text, strnlen(text, kLongestName));
      reply += '\0';
    };
    for (const std::uint64_t offset : offsets) {
      if (question.topic == kAboutNames) {
        add_text(dwarf_.function(file, offset));
      } else if (question.topic == kAboutSources) {
        std::uint32_t line = 0;
        add_text(dwarf_.source(file, offset, line));
        add_text(std::to_string(line).c_str());
      } else {
        const FrameRule rule = dwarf_.frame_rule(file, offset);
        reply += raw_bytes(&rule);
      }
    }
    return reply;
  }

 private:
  DwarfModule::File* open(const CodeFile& wanted) {
    const auto known = std::ranges::find_if(files_, [&](const auto& each) {
      return each.first.path == wanted.path && each.first.changed_ns == wanted.changed_ns;
    });
    if (known != files_.end()) {
      files_.splice(files_.begin(), files_, known);
      return known->second;
    }
    Fd fd = wanted.open();
    auto* file = fd ? dwarf_.open(fd.release(), wanted.path.c_str(), debug_path_.c_str()) : nullptr;
    if (file != nullptr) files_.emplace_front(wanted, file);
    if (files_.size() > kMostOpenFiles) {
      dwarf_.close(files_.back().second);
      files_.pop_back();
    }
    return file;
  }

  const DwarfModule& dwarf_;
  std::string debug_path_;
  std::list<std::pair<CodeFile, DwarfModule::File*>> files_;  // The latest first.
};

// Its first message is why it cannot work, or empty.
[[noreturn]] void serve_parent(int socket, const DebugFileOptions& options) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setpgid(0, 0);  // Ctrl-C ends the command, and the report is still to come.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  // A copy of a descriptor would keep an event counting, or a reader of our output waiting.
  const int null = ::open("/dev/null", O_RDWR);
  for (const std::string& name :
       list_folder("/proc/self/fd").value_or(std::vector<std::string>())) {
    const int fd = static_cast<int>(parse_signed(name).value_or(socket));
    if (fd != socket && fd != null) fd <= STDERR_FILENO ? dup2(null, fd) : ::close(fd);
  }
  try {
    ElfServer server(options);
    send_message(socket, "");
    while (const auto question = receive_message(socket, -1))
      send_message(socket, server.answer(*question));
  } catch (const Error& error) {
    send_message(socket, error.what());
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

}  // namespace

void ElfReader::start() {
  if (child_ > 0 || !failure_.empty()) return;
  int ends[2] = {-1, -1};
  const bool paired = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
  socket_.reset(ends[0]);
  Fd far_end(ends[1]);
  child_ = paired ? fork() : -1;
  if (child_ == 0) {
    socket_.reset();
    serve_parent(far_end.get(), options_);
  }
  if (child_ < 0) {
    failure_ = system_error("cannot start the process that reads them", errno).what();
    return;
  }
  far_end.reset();
  failure_ = receive_message(socket_.get(), kPatienceMs).value_or("libdw could not be loaded");
  if (!failure_.empty()) stop();
}

void ElfReader::stop() {
  socket_.reset();
  if (child_ > 0 && waitpid(child_, nullptr, WNOHANG) == 0) {
    kill(child_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child_, nullptr, 0));
  }
  child_ = -1;
}

std::optional<std::string> ElfReader::ask(char topic, const CodeFile& file,
                                          std::span<const std::uint64_t> offsets) {
  start();
  if (child_ < 0 || offsets.empty()) return std::nullopt;
  const Question question{static_cast<std::uint64_t>(topic), file.inode, file.changed_ns,
                          offsets.size()};
  std::string message(raw_bytes(&question));
  message.append(raw_bytes(offsets.data(), offsets.size())).append(file.path);
  const int patience_ms = (options_.downloads ? kDownloadPatienceMs : kPatienceMs) +
                          static_cast<int>(std::min<std::uint64_t>(file.size / 10'000, 600'000));
  auto answer = send_message(socket_.get(), message) ? receive_message(socket_.get(), patience_ms)
                                                     : std::nullopt;
  if (answer) return answer->empty() ? std::nullopt : std::move(answer);
  stop();
  start();
  return std::nullopt;
}

std::optional<std::vector<std::string>> ElfReader::names(const CodeFile& file,
                                                         std::span<const std::uint64_t> offsets) {
  const auto answer = ask(kAboutNames, file, offsets);
  const auto texts = answer ? split(*answer, '\0') : std::vector<std::string_view>();
  if (texts.size() != offsets.size() + 1) return std::nullopt;
  return std::vector<std::string>(texts.begin(), texts.end() - 1);
}

std::optional<std::vector<SourceLine>> ElfReader::sources(const CodeFile& file,
                                                          std::span<const std::uint64_t> offsets) {
  const auto answer = ask(kAboutSources, file, offsets);
  const auto texts = answer ? split(*answer, '\0') : std::vector<std::string_view>();
  if (texts.size() != 2 * offsets.size() + 1) return std::nullopt;
  std::vector<SourceLine> lines;
  for (std::size_t at = 0; at + 1 < texts.size(); at += 2) {
    lines.push_back({std::string(texts[at]),
                     static_cast<std::uint32_t>(parse_unsigned(texts[at + 1]).value_or(0))});
  }
  return lines;
}

std::optional<FrameRule> ElfReader::frame_rule(const CodeFile& file, std::uint64_t offset) {
  const auto answer = ask(kAboutFrames, file, {&offset, 1});
  FrameRule rule;
  if (!answer || answer->size() != sizeof(rule)) return std::nullopt;
  std::memcpy(&rule, answer->data(), sizeof(rule));
  return rule;
}

}  // namespace forge_stat::symbols
