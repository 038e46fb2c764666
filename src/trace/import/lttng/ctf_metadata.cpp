#include "trace/import/lttng/ctf_metadata.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace forge_stat::trace {
namespace {

constexpr std::uint32_t kMetadataMagic = 0x75d11d57;
constexpr std::string_view kCtf1Signature = "/* CTF 1.8";
constexpr std::string_view kCtf2Signature = "\x1e";

bool has_metadata_magic(std::string_view bytes, bool swapped) {
  return bytes.size() >= sizeof(kMetadataMagic) &&
         load_ctf_number<std::uint32_t>(bytes, 0, swapped) == kMetadataMagic;
}

void join_metadata_packets(std::string_view file, bool swapped, CtfMetadata& metadata) {
  constexpr std::size_t kContentBitsAt = 24;
  constexpr std::size_t kPacketBitsAt = 28;
  constexpr std::size_t kMajorAt = 35;
  while (file.size() > kMajorAt && has_metadata_magic(file, swapped)) {
    const std::size_t header = file[kMajorAt] == 2 ? 44 : 37;
    const std::size_t content = load_ctf_number<std::uint32_t>(file, kContentBitsAt, swapped) / 8;
    const std::size_t packet = load_ctf_number<std::uint32_t>(file, kPacketBitsAt, swapped) / 8;
    if (file.size() < header || content < header || packet < content) break;
    metadata.text += file.substr(header, content - header);
    if (file.size() < content) break;
    file.remove_prefix(std::min(packet, file.size()));
  }
  metadata.cut = !file.empty();
}

// Where the last whole declaration ends: at a semicolon outside all braces, or in JSON at a brace.
std::size_t end_of_declarations(std::string_view text, char last) {
  std::size_t end = 0;
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') quoted = !quoted;
    if (quoted) {
      if (c == '\\') ++at;
      continue;
    }
    if (c == '{') ++depth;
    if (c == '}') --depth;
    if (c == last && depth == 0) end = at + 1;
  }
  return end;
}

// The trace's is the first: `uuid = "0f00..."`, or `"uuid":[15,0,...]`.
std::string first_uuid(std::string_view text, bool ctf2) {
  const std::size_t key = text.find(ctf2 ? "\"uuid\"" : "uuid = ");
  const std::size_t open = text.find(ctf2 ? '[' : '"', key);
  if (open == std::string_view::npos) return {};
  text.remove_prefix(open + 1);
  std::string uuid;
  for (std::string_view part :
       split(text.substr(0, text.find(ctf2 ? ']' : '"')), ctf2 ? ',' : '-')) {
    if (ctf2) uuid += static_cast<char>(parse_unsigned(trim(part)).value_or(0));
    for (; !ctf2 && part.size() >= 2; part.remove_prefix(2))
      uuid += static_cast<char>(parse_unsigned(part.substr(0, 2), 16).value_or(0));
  }
  return uuid;
}

}  // namespace

bool starts_like_ctf(std::string_view start) {
  if (start.size() < sizeof(kCtfPacketMagic)) return false;
  for (const bool swapped : {false, true}) {
    const auto magic = load_ctf_number<std::uint32_t>(start, 0, swapped);
    if (magic == kMetadataMagic || magic == kCtfPacketMagic) return true;
  }
  return start.starts_with(kCtf1Signature) || start.starts_with("\x1e{");
}

CtfMetadata inspect_ctf_metadata(std::string_view file) {
  CtfMetadata metadata;
  std::string& text = metadata.text;
  if (has_metadata_magic(file, false) || has_metadata_magic(file, true)) {
    join_metadata_packets(file, has_metadata_magic(file, true), metadata);
  } else {
    text = file;
  }
  metadata.ctf2 = text.starts_with(kCtf2Signature);
  const std::size_t end = end_of_declarations(text, metadata.ctf2 ? '}' : ';');
  metadata.cut = metadata.cut || !trim(std::string_view(text).substr(end)).empty();
  text.resize(end);
  text += '\n';
  if (!metadata.ctf2 && !text.starts_with(kCtf1Signature))
    text = std::string(kCtf1Signature) + " */\n" + text;
  metadata.uuid = first_uuid(text, metadata.ctf2);
  metadata.of_kernel = text.find("\"lttng-modules\"") != std::string::npos;
  metadata.numbers_packets = text.find("stream_instance_id") != std::string::npos;
  return metadata;
}

}  // namespace forge_stat::trace
