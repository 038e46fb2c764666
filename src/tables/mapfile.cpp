#include "tables/mapfile.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "tables/table_file.hpp"

namespace forge_stat::tables {
namespace {

void add_system_folders(const std::string& top, const std::string& under, int levels,
                        std::vector<std::string>& found) {
  for (const std::string& name : list_folder_or_empty(fmt::format("{}/{}", top, under))) {
    if (name.find('.') != name.npos) continue;
    if (name == "sys") {
      found.push_back(under + name);
    } else if (levels > 1) {
      add_system_folders(top, under + name + "/", levels - 1, found);
    }
  }
}

}  // namespace

std::string mapfile_path(const std::string& root, Architecture architecture) {
  return fmt::format("{}/{}/mapfile.csv", root, to_string(architecture));
}

std::vector<MapRow> read_mapfile(const std::string& root, Architecture architecture) {
  const std::string path = mapfile_path(root, architecture);
  if (!file_exists(path)) return {};
  const TableFile file(path);
  std::vector<MapRow> rows;
  for (const std::string_view line : split(file.text(), '\n')) {
    if (trim(line).empty() || line.starts_with('#') || line.starts_with("Family-model,")) continue;
    Place place{path, static_cast<std::size_t>(line.data() - file.text().data())};
    const auto cells = split(trim(line), ',');
    if (cells.size() < 4 || cells[0].empty() || !is_plain_path(cells[2])) {
      throw damaged(place, "expected a CPU, a version, a folder below this one, and a type");
    }
    if (rows.size() == kMaxMapRows) {
      throw damaged(place, fmt::format("it has more than {} rows", kMaxMapRows));
    }
    rows.push_back(
        {std::string(cells[0]), std::string(cells[1]), std::string(cells[2]), std::move(place)});
  }
  return rows;
}

std::optional<MapRow> find_row(const std::vector<MapRow>& rows, const CpuId& cpu) {
  for (const MapRow& row : rows) {
    try {
      if (cpu.matches(row.pattern)) return row;
    } catch (const Error& error) {
      throw damaged(row.place, error.what());
    }
  }
  return std::nullopt;
}

std::vector<std::string> model_folders(const std::string& root, Architecture architecture) {
  std::vector<std::string> folders;
  for (MapRow& row : read_mapfile(root, architecture)) {
    if (std::ranges::count(folders, row.folder) == 0) folders.push_back(std::move(row.folder));
  }
  return folders;
}

std::vector<std::string> system_folders(const std::string& root, Architecture architecture) {
  std::vector<std::string> found;
  add_system_folders(fmt::format("{}/{}", root, to_string(architecture)), "", 3, found);
  return found;
}

bool is_plain_path(std::string_view path) {
  return std::ranges::all_of(split(path, '/'), [](std::string_view part) {
    const auto is_plain = [](char c) { return c > ' ' && c <= '~'; };
    return !part.empty() && !part.starts_with('.') && std::ranges::all_of(part, is_plain);
  });
}

}  // namespace forge_stat::tables
