#include "trace/import/lttng/ctf_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/file.hpp"
#include "trace/import/lttng/ctf_streams.hpp"

namespace forge_stat::trace {
namespace {

// Enough for HOST/SESSION/archives/CHUNK/ust/uid/1000/64-bit.
constexpr int kMostFolderLevels = 8;
constexpr std::size_t kMostFoldersSearched = 20'000;
constexpr std::size_t kPacketHeaderBytes = 72;  // As much of it as we read.

struct stat status_of_path(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 ? status : decltype(status){};
}

bool is_ctf_folder(const std::string& folder) {
  return S_ISREG(status_of_path(folder + "/metadata").st_mode);
}

struct CtfPacket {
  bool swapped = false;
  std::size_t sizes_at = 0;                        // Where the two sizes are, in bits.
  std::pair<std::uint64_t, std::uint64_t> stream;  // Its channel and its CPU.
  std::uint64_t content_bytes = 0;
  std::uint64_t bytes = 0;
  std::uint64_t number = 0;
};

// The layouts of lttng-modules before 2.8, and since.
std::optional<CtfPacket> parse_ctf_packet(std::string_view header, const CtfMetadata& metadata) {
  if (header.size() < kPacketHeaderBytes || header.substr(4, 16) != metadata.uuid)
    return std::nullopt;
  CtfPacket packet{.swapped = load_ctf_number<std::uint32_t>(header, 0, false) != kCtfPacketMagic,
                   .sizes_at = metadata.numbers_packets ? 48U : 40U};
  const auto at = [&](std::size_t offset) {
    return load_ctf_number<std::uint64_t>(header, offset, packet.swapped);
  };
  packet.content_bytes = at(packet.sizes_at) / 8;
  packet.bytes = at(packet.sizes_at + 8) / 8;
  if (metadata.numbers_packets) {
    packet.stream = {load_ctf_number<std::uint32_t>(header, 20, packet.swapped), at(24)};
    packet.number = at(64);
  }
  const bool sound = load_ctf_number<std::uint32_t>(header, 0, packet.swapped) == kCtfPacketMagic &&
                     packet.content_bytes >= packet.sizes_at + 16 &&
                     packet.bytes >= packet.content_bytes;
  return sound ? std::optional(packet) : std::nullopt;
}

std::string header_for_cut(std::string header, const CtfPacket& packet, std::uint64_t bytes) {
  const auto store = [&](std::size_t offset, std::uint64_t size) {
    const std::uint64_t bits = packet.swapped ? __builtin_bswap64(size * 8) : size * 8;
    std::memcpy(header.data() + offset, &bits, sizeof(bits));
  };
  if (bytes < packet.content_bytes) store(packet.sizes_at, bytes);
  store(packet.sizes_at + 8, bytes);
  return header;
}

// How many packets LTTng's index lists. It alone shows a cut between two packets.
std::uint64_t indexed_packets(const std::string& path) {
  constexpr std::size_t kIndexHeaderBytes = 16;
  const struct stat status = status_of_path(path);
  if (!S_ISREG(status.st_mode)) return 0;
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string header(kIndexHeaderBytes, '\0');
  if (read(file.get(), header.data(), header.size()) != std::ssize(header)) return 0;
  const auto entry_bytes =
      load_ctf_number<std::uint32_t>(header, 12, std::endian::native != std::endian::big);
  return entry_bytes > 0 ? (status.st_size - kIndexHeaderBytes) / entry_bytes : 0;
}

class CtfChecker {
 public:
  explicit CtfChecker(std::string top) : top_(std::move(top)) {}

  CtfFiles check() {
    for (const std::string& path : find_ctf_folders(top_)) add_folder(path);
    if (files_.folders.empty()) {
      throw Error(
          files_.cut.empty()
              ? "it holds no trace of the kernel: record one with lttng enable-event --kernel"
              : quote(files_.cut.front()) + " is empty, cut short or not CTF");
    }
    for (CtfFolder& folder : files_.folders) add_files(folder);
    // The library gives up on a stream at a cut event, so later packets are worth more.
    for (const CutPacket& cut : cut_packets_) {
      if (cut.packet.number < numbers_[cut.packet.stream].second)
        cut.folder->files[cut.file].cut_packet_bytes = 0;
    }
    find_streams_without_packets();
    files_.lacks_start =
        std::ranges::any_of(numbers_, [](const auto& each) { return each.second.first > 0; });
    return std::move(files_);
  }

 private:
  struct CutPacket {
    CtfFolder* folder;
    std::size_t file;
    CtfPacket packet;
  };

  // A file that is missing or has no whole packet. Only its name tells whose it is.
  struct BareFile {
    std::string name;
    std::string shown;
    bool stray = false;
    bool has_cut_packet = false;
  };

  void find_streams_without_packets() {
    std::set<CtfNumberedName> with_packets;
    std::set<std::string> channels;
    for (const CtfFolder& folder : files_.folders) {
      for (const CtfStreamFile& file : folder.files) {
        const auto stream = ctf_stream_named(file.name, may_have_parts());
        if (!stream || file.whole_bytes == 0) continue;
        with_packets.insert(*stream);
        channels.insert(stream->first);
      }
    }
    for (const BareFile& file : bare_files_) {
      const auto stream = ctf_stream_named(file.name, may_have_parts());
      if (!stream || with_packets.contains(*stream)) continue;
      if (file.stray && !channels.contains(stream->first)) continue;
      files_.without_packets.emplace_back(static_cast<std::int32_t>(stream->second),
                                          file.has_cut_packet);
      std::erase(files_.stray, file.shown);
      if (std::ranges::count(files_.cut, file.shown) == 0) files_.cut.push_back(file.shown);
    }
  }

  // A channel's own name may end in a number. The files that have packets show which it is.
  [[nodiscard]] bool may_have_parts() const { return name_ends_otherwise_ || !name_ends_in_cpu_; }

  void compare_name(const std::string& name, std::uint64_t cpu) {
    const auto parts = split_ctf_name(name);
    if (!parts) return;
    const auto before = split_ctf_name(parts->first);
    if (parts->second != cpu) {
      name_ends_otherwise_ = true;
    } else if (!before || before->second != cpu) {
      name_ends_in_cpu_ = true;
    }
  }

  [[nodiscard]] std::string shown(const std::string& path) const {
    return path == top_ ? "." : path.substr(top_.size() + 1);
  }

  [[noreturn]] void fail_to_read(const std::string& path) const {
    const int code = errno;
    throw system_error("cannot read " + quote(shown(path)), code);
  }

  void add_folder(const std::string& path) {
    const std::string metadata_path = path + "/metadata";
    const auto bytes = read_file(metadata_path);
    if (!bytes) fail_to_read(metadata_path);
    CtfFolder folder{path, inspect_ctf_metadata(*bytes)};
    const CtfMetadata& metadata = folder.metadata;
    if (metadata.cut || metadata.uuid.empty()) files_.cut.push_back(shown(metadata_path));
    if (!metadata.of_kernel) {
      if (!metadata.cut && !metadata.uuid.empty()) files_.other_traces.push_back(shown(path));
      return;
    }
    if (!files_.folders.empty() && files_.folders.front().metadata.uuid != metadata.uuid) {
      throw Error(
          fmt::format("it holds the traces of several sessions, such as {} and {}: name one",
                      quote(shown(files_.folders.front().path)), quote(shown(path))));
    }
    files_.folders.push_back(std::move(folder));
  }

  void add_files(CtfFolder& folder) {
    const auto names = list_folder(folder.path);
    if (!names) fail_to_read(folder.path);
    for (const std::string& name : *names) {
      if (name != "metadata" && !name.starts_with('.')) add_file(folder, name);
    }
    for (const std::string& index : list_folder(folder.path + "/index").value_or(Names())) {
      if (!index.ends_with(".idx")) continue;
      const std::string name = index.substr(0, index.size() - 4);
      const std::string path = folder.path + '/' + name;
      if (file_exists(path)) continue;
      files_.cut.push_back(shown(path));
      bare_files_.push_back({name, shown(path)});
    }
  }

  void add_file(CtfFolder& folder, const std::string& name) {
    const std::string path = folder.path + '/' + name;
    const struct stat status = status_of_path(path);
    if (S_ISDIR(status.st_mode)) return;
    if (!S_ISREG(status.st_mode)) return files_.stray.push_back(shown(path));
    const Fd fd(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!fd) fail_to_read(path);

    const auto size = static_cast<std::uint64_t>(status.st_size);
    CtfStreamFile file{name};
    std::uint64_t packets = 0;
    for (std::string header; file.whole_bytes < size; ++packets) {
      header.resize(kPacketHeaderBytes);
      const ssize_t got =
          pread(fd.get(), header.data(), header.size(), static_cast<off_t>(file.whole_bytes));
      if (got < 0) fail_to_read(path);
      header.resize(got);
      const auto packet = parse_ctf_packet(header, folder.metadata);
      if (!packet) break;
      if (packets == 0 && folder.metadata.numbers_packets)
        compare_name(name, packet->stream.second);
      auto& [least, most] = numbers_.try_emplace(packet->stream, UINT64_MAX, 0).first->second;
      least = std::min(least, packet->number);
      most = std::max(most, packet->number);
      const std::uint64_t left = size - file.whole_bytes;
      if (packet->bytes > left) {
        constexpr std::uint64_t kLongestHeaderBytes = 88;
        file.cut_packet_bytes = left >= kLongestHeaderBytes ? left : 0;
        file.cut_packet_header = header_for_cut(header, *packet, left);
        cut_packets_.push_back({&folder, folder.files.size(), *packet});
        break;
      }
      file.whole_bytes += packet->bytes;
    }
    file.damaged = file.whole_bytes < size;
    const bool is_stream = packets > 0 || !file.cut_packet_header.empty();
    if (packets < indexed_packets(fmt::format("{}/index/{}.idx", folder.path, name)) ||
        (is_stream && file.damaged)) {
      files_.cut.push_back(shown(path));
    } else if (file.damaged) {
      files_.stray.push_back(shown(path));
    }
    if (packets == 0) {
      const bool stray = !files_.stray.empty() && files_.stray.back() == shown(path);
      bare_files_.push_back({name, shown(path), stray, file.cut_packet_bytes > 0});
    }
    files_.bytes += file.whole_bytes + file.cut_packet_bytes;
    files_.packets += packets;
    if (is_stream) folder.files.push_back(std::move(file));
  }

  std::string top_;
  CtfFiles files_;
  std::vector<CutPacket> cut_packets_;
  std::vector<BareFile> bare_files_;
  bool name_ends_in_cpu_ = false;
  bool name_ends_otherwise_ = false;
  // The least and the greatest number of each stream's packets.
  std::map<decltype(CtfPacket::stream), std::pair<std::uint64_t, std::uint64_t>> numbers_;
};

}  // namespace

std::vector<std::string> find_ctf_folders(const std::string& top) {
  std::vector<std::string> found;
  std::vector<std::pair<std::string, int>> folders{{top, 0}};
  for (std::size_t next = 0; next < folders.size(); ++next) {
    const auto [folder, level] = folders[next];
    if (is_ctf_folder(folder)) {
      found.push_back(folder);
      continue;
    }
    if (level == kMostFolderLevels) continue;
    for (const std::string& name : list_folder(folder).value_or(Names())) {
      std::string path = fmt::format("{}/{}", folder, name);
      if (S_ISDIR(status_of_path(path).st_mode)) folders.emplace_back(std::move(path), level + 1);
    }
    if (folders.size() > kMostFoldersSearched) {
      throw Error(fmt::format("it has more than {} folders in it: name that of the recording",
                              kMostFoldersSearched));
    }
  }
  return found;
}

CtfFiles check_ctf_files(const std::string& top) { return CtfChecker(top).check(); }

}  // namespace forge_stat::trace
