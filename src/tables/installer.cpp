#include "tables/installer.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "tables/mapfile.hpp"
#include "tables/pattern.hpp"
#include "tables/staged_folder.hpp"
#include "tables/table.hpp"
#include "tables/table_file.hpp"

namespace forge_stat::tables {
namespace {

constexpr std::string_view kMapfile = "mapfile.csv";
constexpr int kMostLevels = 5;  // As in arm64/freescale/imx95/sys/ddrc.json.
constexpr std::size_t kLongestPath = 512;

// Archives may name their members "./a" or "/a".
std::string_view relative_path(std::string_view path) {
  while (path.starts_with('/') || path.starts_with("./")) path.remove_prefix(1);
  return path;
}

bool is_mapfile(std::string_view path) { return file_name_of(path) == kMapfile; }

// A folder that is not named after its architecture is known by the first row of its mapfile.
Architecture architecture_of(std::string_view folder, std::string_view mapfile) {
  const std::string slashed = fmt::format("/{}", folder);
  for (const Architecture each : kArchitectures) {
    if (slashed.ends_with(fmt::format("/{}/", to_string(each)))) return each;
  }
  if (slashed.find("/arch/") != slashed.npos) return Architecture::other;
  for (const std::string_view line : split(mapfile, '\n')) {
    if (line.starts_with("GenuineIntel-") || line.starts_with("AuthenticAMD-")) {
      return Architecture::x86;
    }
    if (line.starts_with("0x00000000")) return Architecture::arm64;
  }
  return Architecture::other;
}

// The folder among the files that holds the architecture's mapfile.
std::optional<std::string> top_of(const ImportedFiles& files, Architecture architecture) {
  std::optional<std::string> top;
  for (const auto& [path, content] : files.contents()) {
    if (!is_mapfile(path) || architecture_of(folder_of(path), content) != architecture) continue;
    if (content.find("_core.json,") != content.npos) continue;  // perfmon's own, not converted.
    if (top) {
      throw Error(fmt::format("it has tables for {} in both {} and {}: import one at a time",
                              to_string(architecture), quote(*top), quote(folder_of(path))));
    }
    top = folder_of(path);
  }
  return top;
}

ImportSummary checked(const std::string& root, Architecture architecture) {
  for (const MapRow& row : read_mapfile(root, architecture)) {
    try {
      if (architecture == Architecture::x86) check_pattern(row.pattern);
      (void)CpuId{architecture}.matches(row.pattern);
    } catch (const Error& error) {
      throw damaged(row.place, error.what());
    }
  }
  std::vector<std::string> folders = model_folders(root, architecture);
  if (folders.empty()) throw damaged({mapfile_path(root, architecture)}, "it names no model");
  ImportSummary summary{architecture, folders.size()};
  for (std::string& more : system_folders(root, architecture)) folders.push_back(std::move(more));
  for (const std::string& folder : folders) {
    const Table table(root, architecture, {folder});
    summary.events += table.events().size();
    summary.metrics += table.metrics().size();
    (void)table.group_descriptions();
    (void)table.counter_totals();
  }
  return summary;
}

// Messages must name the file that the user has, and not our draft of it.
Error renamed(const Error& error, std::string_view from, std::string_view to) {
  std::string message = error.what();
  const std::size_t at = message.find(from);
  if (at != message.npos) message.replace(at, from.size(), to);
  return Error(message, error.code());
}

// Importing is how damaged tables are repaired, so those are dropped.
std::vector<MapRow> installed_rows(const std::string& root, Architecture architecture) {
  try {
    return read_mapfile(root, architecture);
  } catch (const Error&) {
    return {};
  }
}

// The first row that matches wins, so the installed rows go after the imported ones.
std::string merged_mapfile(const std::string& draft, const std::string& installed,
                           Architecture architecture) {
  std::vector<MapRow> rows = read_mapfile(draft, architecture);
  for (MapRow& old : installed_rows(installed, architecture)) {
    if (std::ranges::count(rows, old.pattern, &MapRow::pattern) > 0) continue;
    const auto replaced = std::ranges::find(rows, old.folder, &MapRow::folder);
    if (replaced != rows.end()) old.version = replaced->version;
    rows.push_back(std::move(old));
  }
  std::string text = "Family-model,Version,Filename,EventType\n";
  for (const MapRow& row : rows) {
    text += fmt::format("{},{},{},core\n", row.pattern, row.version, row.folder);
  }
  return text;
}

}  // namespace

bool ImportedFiles::wants(std::string_view path) {
  return (path.ends_with(".json") || is_mapfile(path)) && path.size() <= kLongestPath &&
         is_plain_path(relative_path(path));
}

void ImportedFiles::add(std::string_view path, std::string content) {
  if (!wants(path)) return;
  bytes_ += content.size();
  if (contents_.size() == kMaxImportFiles || bytes_ > kMaxImportBytes) {
    throw Error(fmt::format("it has more than {} JSON files, or more than {} MiB of them",
                            kMaxImportFiles, kMaxImportBytes >> 20));
  }
  contents_[std::string(relative_path(path))] = std::move(content);
}

void ImportedFiles::add_folder(const std::string& top, const std::string& under, int levels) {
  for (const std::string& name : list_folder_or_empty(fmt::format("{}/{}", top, under))) {
    const std::string path = under + name;
    if (wants(path)) {
      add(path, std::string(TableFile(fmt::format("{}/{}", top, path)).text()));
    } else if (levels > 1 && is_plain_path(name)) {
      add_folder(top, path + "/", levels - 1);
    }
  }
}

ImportedFiles ImportedFiles::from_folder(const std::string& folder) {
  constexpr std::array kWaysDown{"tools/perf/pmu-events/arch/", "perf/pmu-events/arch/",
                                 "pmu-events/arch/", "arch/", ""};
  ImportedFiles files;
  const auto take = [&](const std::string& under) {
    if (file_exists(fmt::format("{}/{}{}", folder, under, kMapfile))) {
      files.add_folder(folder, under, kMostLevels - 1);
    }
  };
  for (const char* way : kWaysDown) {
    for (const Architecture each : kArchitectures) take(fmt::format("{}{}/", way, to_string(each)));
    if (!files.contents_.empty()) return files;
  }
  // Intel's converter writes to a folder called perf.
  for (const char* way : {"perf/", "scripts/perf/", ""}) {
    if (files.contents_.empty()) take(way);
  }
  return files;
}

std::vector<ImportSummary> install(const ImportedFiles& files, const std::string& source,
                                   const std::string& destination) {
  std::vector<std::pair<Architecture, std::string>> tops;
  for (const Architecture architecture : kArchitectures) {
    if (auto top = top_of(files, architecture)) tops.emplace_back(architecture, std::move(*top));
  }
  if (tops.empty()) {
    throw Error(
        "it holds no tables for x86 or arm64\n  Give a kernel's source, or what "
        "scripts/create_perf_json.py of Intel's perfmon writes.");
  }

  StagedFolder staged(destination);
  std::vector<ImportSummary> summaries;
  // Each model's folder, and each file that is in none.
  std::set<std::string, std::less<>> replaced;
  for (const auto& [architecture, top] : tops) {
    const std::string own = fmt::format("{}/", to_string(architecture));
    for (const auto& [path, content] : files.contents()) {
      if (!path.starts_with(top)) continue;
      const std::string target = own + path.substr(top.size());
      if (std::ranges::count(target, '/') >= kMostLevels) continue;
      staged.write(target, content);
      replaced.emplace(folder_of(target) == own ? target : folder_of(target));
    }
    try {
      summaries.push_back(checked(staged.draft(), architecture));
    } catch (const Error& error) {
      throw renamed(error, printable(staged.draft()) + "/" + own, printable(source) + "/" + top);
    }
    staged.write(own + std::string(kMapfile),
                 merged_mapfile(staged.draft(), destination, architecture));
    ImportSummary& summary = summaries.back();
    summary.kept_models = model_folders(staged.draft(), architecture).size() - summary.models;
  }
  const ImportedFiles installed = ImportedFiles::from_folder(destination);
  for (const auto& [path, content] : installed.contents()) {
    if (!replaced.contains(path) && !replaced.contains(folder_of(path)))
      staged.write(path, content);
  }
  staged.commit();
  return summaries;
}

}  // namespace forge_stat::tables
