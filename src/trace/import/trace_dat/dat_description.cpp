#include "trace/import/trace_dat/dat_description.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "base/cpu_set.hpp"
#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "trace/byte_cursor.hpp"
#include "trace/format.hpp"
#include "trace/scan.hpp"

namespace forge_stat::trace {
namespace {

// Version 7 has a section for each part of the description, and an option that says where it is.
enum class DatOption : std::uint16_t {
  done = 0,
  cpu_statistics = 2,
  buffer = 3,
  clock = 4,
  uname = 5,
  cpu_count = 8,
  ticks_to_ns = 14,
  page_layout = 16,
  ftrace_formats = 17,
  event_formats = 18,
  names = 21,
  text_buffer = 22,
};

struct DatSectionHeader {
  std::uint16_t id;
  std::uint16_t flags;
  std::uint32_t title;
  std::uint64_t size;

  [[nodiscard]] bool compressed() const { return (flags & 1) != 0; }
};

constexpr std::size_t kMaxDatNameBytes = 255;
constexpr std::size_t kMaxDatOptionSections = 1024;
constexpr const char* kHoldsLatencyText =
    "it holds a latency tracer's text in place of events: analyze what `trace-cmd report` prints";

// Reads on through the file, or through bytes that came from it. Throws Error at their end.
class DatCursor {
 public:
  DatCursor(const DatFile& file, std::uint64_t offset) : file_(&file), at_(offset) {}
  explicit DatCursor(std::string bytes) : held_(std::move(bytes)) {}

  [[nodiscard]] std::uint64_t offset() const { return at_; }

  void skip(std::uint64_t size) {
    const std::uint64_t end = file_ != nullptr ? file_->size() : held_.size();
    if (at_ > end || size > end - at_) throw past_the_end();
    at_ += size;
  }

  std::string bytes(std::uint64_t size) {
    skip(size);
    if (file_ == nullptr) return held_.substr(at_ - size, size);
    if (size > DatDescription::kMaxBytes) throw too_large();
    std::string taken(size, '\0');
    if (file_->read(at_ - size, taken) < size) throw past_the_end();
    return taken;
  }

  template <typename Value>
  Value read() {
    return load_bytes<Value>(bytes(sizeof(Value)).data());
  }
  std::uint32_t u32() { return read<std::uint32_t>(); }
  std::uint64_t u64() { return read<std::uint64_t>(); }

  std::string name() {
    std::string text;
    while (const char next = read<char>()) {
      if (text.size() == kMaxDatNameBytes) {
        throw Error(fmt::format("it is damaged: a name has over {} bytes", kMaxDatNameBytes));
      }
      text += next;
    }
    return text;
  }

  static Error too_large() {
    return Error(
        fmt::format("its formats and options are over {} MiB", DatDescription::kMaxBytes >> 20));
  }

 private:
  [[nodiscard]] Error past_the_end() const {
    if (file_ == nullptr) return Error("it is damaged: a section or an option is too short");
    return Error(fmt::format(
        "it was cut short or is damaged: it ends after {} bytes, inside what describes its events",
        file_->size()));
  }

  const DatFile* file_ = nullptr;
  std::string held_;
  std::uint64_t at_ = 0;
};

// "local [mono] boot"
std::string chosen_clock(std::string_view list) {
  const std::size_t open = list.find('[');
  if (open == std::string_view::npos) return {};
  list = list.substr(open + 1, kMaxDatNameBytes);
  return std::string(list.substr(0, list.find(']')));
}

// The number after `key`, which may come anywhere in `text`.
std::optional<std::uint64_t> number_after(std::string_view text, std::string_view key) {
  const std::size_t at = text.find(key);
  if (at == std::string_view::npos) return std::nullopt;
  text = scan::skip_blanks(text.substr(at + key.size()));
  std::uint64_t number = 0;
  return scan::take_number(text, number) ? std::optional(number) : std::nullopt;
}

class DatDescriptionReader {
 public:
  explicit DatDescriptionReader(DatFile& file) : file_(file) {}

  DatDescription read() {
    DatCursor cursor(file_, 0);
    if (cursor.bytes(kTraceDatMagic.size()) != kTraceDatMagic) throw Error("this is not trace.dat");
    const std::string version = cursor.name();
    if (version != "6" && version != "7") {
      throw Error(fmt::format(
          "this trace.dat is of version {}, not 6 or 7: analyze what `trace-cmd report` prints",
          quote(version)));
    }
    if (cursor.read<char>() != 0) {
      throw Error(
          "this trace.dat is from a big-endian machine: analyze what `trace-cmd report` prints");
    }
    cursor.skip(1);  // The size of trace-cmd's own long.
    page_bytes_ = cursor.u32();
    version == "6" ? read_version_6(cursor) : read_version_7(cursor);
    if (!has_page_layout_) throw Error("it is damaged: it does not give the layout of its pages");
    check_buffers();
    add_statistics();
    return std::move(found_);
  }

 private:
  // The sum is limited, since sections can be named many times over.
  void charge(std::uint64_t size) {
    constexpr std::uint64_t kOverhead = 64;
    if (size > DatDescription::kMaxBytes ||
        (charged_ += size + kOverhead) > DatDescription::kMaxBytes) {
      throw DatCursor::too_large();
    }
  }

  std::string take(DatCursor& cursor, std::uint64_t size) {
    std::string bytes = cursor.bytes(size);
    charge(size);
    return bytes;
  }

  void read_version_6(DatCursor& cursor) {
    read_page_layout(cursor);
    read_formats(cursor, "ftrace");
    read_systems(cursor);
    cursor.skip(cursor.u32());  // The kernel's symbols.
    cursor.skip(cursor.u32());  // The formats of trace_printk().
    found_.names = take(cursor, cursor.u64());
    found_.cpu_count = cursor.u32();
    std::vector<std::string> instances;
    read_buffer_6(cursor, "", instances);
    for (std::string& option : instances) {
      DatCursor fields(std::move(option));
      DatCursor instance(file_, fields.u64());
      std::vector<std::string> nested;
      if (instance.offset() >= file_.size()) {
        found_.lacks_buffers = true;
      } else {
        read_buffer_6(instance, fields.name(), nested);
      }
    }
  }

  void read_buffer_6(DatCursor& cursor, std::string name, std::vector<std::string>& instances) {
    constexpr std::size_t kLabelBytes = 10;
    std::string label = cursor.bytes(kLabelBytes);
    if (label.starts_with("options")) {
      for (DatOption id; (id = cursor.read<DatOption>()) != DatOption::done;) {
        std::string option = take(cursor, cursor.u32());
        if (id == DatOption::buffer) {
          instances.push_back(std::move(option));
        } else {
          read_common_option(id, std::move(option));
        }
      }
      label = cursor.bytes(kLabelBytes);
    }
    if (label.starts_with("latency")) throw Error(kHoldsLatencyText);
    if (!label.starts_with("flyrecord")) {
      throw Error(fmt::format("it is damaged: no list of CPUs at offset {}",
                              cursor.offset() - kLabelBytes));
    }
    DatDescription::Buffer& buffer = add_buffer({std::move(name), "", page_bytes_});
    for (std::uint32_t cpu = 0; cpu < found_.cpu_count; ++cpu) read_cpu(cursor, cpu, buffer);
    if (!clock_) return;
    std::string after(kMaxDatNameBytes, '\0');
    after.resize(file_.read(cursor.offset(), after));
    ByteCursor clocks(after);
    buffer.clock = chosen_clock(clocks.bytes(clocks.u64()));
    if (buffer.clock.empty()) buffer.clock = *clock_;
  }

  void read_version_7(DatCursor& cursor) {
    const std::string compression = cursor.name();
    if (compression != "none" && compression != "zstd") {
      throw Error(
          fmt::format("this trace.dat is compressed with {}, and only zstd can be read: "
                      "run `trace-cmd convert --compression none`",
                      quote(compression)));
    }
    cursor.name();  // The compressor's version.
    std::size_t sections = 0;
    for (std::uint64_t next = cursor.u64(); next != 0;) {
      if (++sections > kMaxDatOptionSections) {
        throw Error(fmt::format("it is damaged: over {} lists of options", kMaxDatOptionSections));
      }
      found_.lacks_buffers = !holds_section(next);
      if (found_.lacks_buffers) break;
      next = read_options_7(section(next, DatOption::done));
    }
    if (std::ranges::all_of(found_.buffers, [](const auto& any) { return any.cpus.empty(); }) &&
        (found_.lacks_buffers || found_.buffers.empty())) {
      throw Error(
          fmt::format("it was cut short or not finished: it ends after {} bytes, and "
                      "version 7 says only at its end where the events are",
                      file_.size()));
    }
  }

  [[nodiscard]] bool holds_section(std::uint64_t offset) const {
    if (offset > file_.size() || file_.size() - offset < sizeof(DatSectionHeader)) return false;
    DatCursor cursor(file_, offset);
    const std::uint64_t size = cursor.read<DatSectionHeader>().size;
    return size <= file_.size() - cursor.offset();
  }

  static DatSectionHeader section_header(DatCursor& cursor, DatOption id) {
    const std::uint64_t offset = cursor.offset();
    const auto header = cursor.read<DatSectionHeader>();
    if (header.id != static_cast<std::uint16_t>(id)) {
      throw Error(
          fmt::format("it is damaged: the section at offset {} is of the wrong kind", offset));
    }
    return header;
  }

  DatCursor section(std::uint64_t offset, DatOption id) {
    DatCursor cursor(file_, offset);
    const DatSectionHeader header = section_header(cursor, id);
    if (!header.compressed()) return DatCursor(take(cursor, header.size));
    const auto packing = cursor.read<DatFile::Packing>();
    charge(packing.plain_bytes);
    std::string plain(packing.plain_bytes, '\0');
    if (!plain.empty() && !file_.unpack(cursor.offset(), packing.packed_bytes, plain)) {
      throw Error(
          fmt::format("it is damaged: the section at offset {} cannot be decompressed", offset));
    }
    return DatCursor(std::move(plain));
  }

  // Returns the offset of the next list, or 0.
  std::uint64_t read_options_7(DatCursor options) {
    while (true) {
      const auto id = options.read<DatOption>();
      std::string option = take(options, options.u32());
      DatCursor fields(option);
      if (id == DatOption::done) return fields.u64();
      if (id == DatOption::text_buffer) throw Error(kHoldsLatencyText);
      if (id == DatOption::buffer) {
        read_buffer_7(fields);
      } else if (id == DatOption::page_layout || id == DatOption::ftrace_formats ||
                 id == DatOption::event_formats || id == DatOption::names) {
        DatCursor content = section(fields.u64(), id);
        if (id == DatOption::page_layout) read_page_layout(content);
        if (id == DatOption::ftrace_formats) read_formats(content, "ftrace");
        if (id == DatOption::event_formats) read_systems(content);
        if (id == DatOption::names) found_.names = content.bytes(content.u64());
      } else {
        read_common_option(id, std::move(option));
      }
    }
  }

  void read_buffer_7(DatCursor& fields) {
    DatCursor data(file_, fields.u64());
    DatDescription::Buffer& buffer = add_buffer({});
    buffer.name = fields.name();
    buffer.clock = fields.name();
    buffer.page_bytes = fields.u32();
    buffer.compressed = section_header(data, DatOption::buffer).compressed();
    for (std::uint32_t left = fields.u32(); left > 0; --left)
      read_cpu(fields, fields.u32(), buffer);
  }

  void read_common_option(DatOption id, std::string option) {
    const std::string_view text = before_nul(option);
    if (id == DatOption::cpu_statistics) {
      statistics_.emplace_back(text);
    } else if (id == DatOption::clock) {
      clock_ = chosen_clock(text);
    } else if (id == DatOption::uname) {
      const std::vector<std::string_view> parts = words(text.substr(0, 1024));
      if (parts.size() > 2) found_.kernel = parts[2];
      if (parts.size() > 3) found_.architecture = parts.back();
    } else if (id == DatOption::cpu_count && option.size() != sizeof(std::uint32_t)) {
      found_.processes = text;  // gpuvis's own trace-cmd took this number first.
    } else if (id == DatOption::cpu_count && found_.cpu_count == 0) {
      found_.cpu_count = load_bytes<std::uint32_t>(option.data());
    } else if (id == DatOption::ticks_to_ns) {
      DatCursor fields(std::move(option));
      found_.tick_multiplier = fields.u32();
      found_.tick_shift = fields.u32();
      if (found_.tick_shift > 32) throw Error("it is damaged: its clock's rate is impossible");
    }
  }

  void read_page_layout(DatCursor& cursor) {
    const bool named = cursor.name() == "header_page";
    const std::string layout = named ? take(cursor, cursor.u64()) : "";
    const auto property = [&](std::string_view field, std::string_view key) {
      const std::size_t at = std::min(layout.find(field), layout.size());
      return number_after(std::string_view(layout).substr(at), key).value_or(0);
    };
    const std::uint64_t long_bytes = property(" commit;", "size:");
    const std::uint64_t header_bytes = property(" data;", "offset:");
    if ((long_bytes != 4 && long_bytes != 8) || header_bytes < 8 + long_bytes ||
        header_bytes > 64 || cursor.name() != "header_event") {
      throw Error("it is damaged: the layout of its pages cannot be read");
    }
    cursor.skip(cursor.u64());
    found_.long_bytes = long_bytes;
    found_.page_header_bytes = header_bytes;
    has_page_layout_ = true;
  }

  void read_systems(DatCursor& cursor) {
    for (std::uint32_t left = cursor.u32(); left > 0; --left) {
      charge(0);
      read_formats(cursor, cursor.name());
    }
  }

  void read_formats(DatCursor& cursor, const std::string& system) {
    for (std::uint32_t left = cursor.u32(); left > 0; --left) {
      std::string text = take(cursor, cursor.u64());
      const std::optional<FormatHeading> heading = format_heading(text);
      if (heading) found_.formats[heading->id] = {system, std::move(text)};
    }
  }

  DatDescription::Buffer& add_buffer(DatDescription::Buffer buffer) {
    if (found_.buffers.size() == DatDescription::kMaxBuffers) {
      throw Error(fmt::format("it has more than {} instances", DatDescription::kMaxBuffers));
    }
    return found_.buffers.emplace_back(std::move(buffer));
  }

  static void read_cpu(DatCursor& cursor, std::uint32_t number, DatDescription::Buffer& buffer) {
    if (number > std::uint32_t{CpuSet::kMaxCpu}) {
      throw Error(fmt::format("CPU {} is past the limit, {}", number, CpuSet::kMaxCpu));
    }
    const DatDescription::Cpu cpu{static_cast<std::int32_t>(number), cursor.u64(), cursor.u64()};
    if (cpu.size > 0) buffer.cpus.push_back(cpu);
  }

  void check_buffers() const {
    constexpr std::uint32_t kLeastPageBytes = 4096;
    std::uint64_t pages = 0;
    std::uint64_t data = 0;
    for (const DatDescription::Buffer& buffer : found_.buffers) {
      for (const DatDescription::Cpu& cpu : buffer.cpus) {
        if (!std::has_single_bit(buffer.page_bytes) || buffer.page_bytes < kLeastPageBytes ||
            buffer.page_bytes > DatDescription::kMaxPageBytes) {
          throw Error(fmt::format("it is damaged: its pages have {} bytes", buffer.page_bytes));
        }
        pages += buffer.page_bytes;
        data += std::min(cpu.size, file_.size() - std::min(cpu.offset, file_.size()));
      }
    }
    if (data > file_.size()) throw Error("it is damaged: the events of its CPUs overlap");
    if (pages > DatDescription::kMaxPageBytesOfAllCpus) {
      throw Error(fmt::format("a page for each CPU of each instance would take over {} MiB",
                              DatDescription::kMaxPageBytesOfAllCpus >> 20));
    }
  }

  // Each option is a CPU's `stats` file, or "Buffer: NAME" before those of an instance.
  void add_statistics() {
    std::map<std::pair<std::string_view, std::uint64_t>, std::string_view> by_cpu;
    std::string_view instance;
    for (std::string_view text : statistics_) {
      text = trim(text);
      if (scan::take(text, "Buffer: ")) instance = text.substr(0, text.find('\n'));
      if (const auto cpu = number_after(text, "CPU:")) by_cpu[{instance, *cpu}] = text;
    }
    for (DatDescription::Buffer& buffer : found_.buffers) {
      for (DatDescription::Cpu& cpu : buffer.cpus) {
        const std::string_view text = by_cpu[{buffer.name, cpu.number}];
        cpu.overwritten = number_after(text, "\noverrun:").value_or(0);
        cpu.read = number_after(text, "\nread events:").value_or(0);
        cpu.discarded = number_after(text, "\ndropped events:").value_or(0) +
                        number_after(text, "\ncommit overrun:").value_or(0);
      }
    }
  }

  DatFile& file_;
  DatDescription found_;
  std::uint32_t page_bytes_ = 0;
  bool has_page_layout_ = false;
  std::optional<std::string> clock_;
  std::vector<std::string> statistics_;
  std::uint64_t charged_ = 0;
};

}  // namespace

DatDescription read_dat_description(DatFile& file) { return DatDescriptionReader(file).read(); }

}  // namespace forge_stat::trace
