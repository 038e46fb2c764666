#include "tables/table.hpp"

#include <algorithm>
#include <cerrno>
#include <list>

#include "base/escape.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "tables/table_file.hpp"

namespace forge_stat::tables {
namespace {

constexpr std::string_view kEventKey = "EventName";
constexpr std::string_view kMetricKey = "MetricName";
constexpr std::string_view kStandardKey = "ArchStdEvent";
constexpr std::string_view kGroupsFile = "metricgroups.json";
constexpr std::string_view kCountersFile = "counter.json";

bool same_name(std::string_view one, std::string_view other) {
  const auto fold = [](char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  };
  return one.size() == other.size() && std::ranges::equal(one, other, {}, fold, fold);
}

bool lists_name(std::string_view list, std::string_view name) {
  return std::ranges::any_of(split(list, ';'),
                             [&](std::string_view one) { return same_name(trim(one), name); });
}

}  // namespace

// The files of entries in some folders, and where the fields that were searched for stand in them.
class EntryFiles {
 public:
  struct Hit {
    const TableFile* file;
    TableFile::Field field;

    [[nodiscard]] JsonObject object() const { return file->object_around(field); }
  };

  explicit EntryFiles(std::vector<std::string> folders) : folders_(std::move(folders)) {}

  const std::vector<TableFile>& files() {
    if (files_) return *files_;
    std::vector<TableFile> opened;
    for (const std::string& folder : folders_) {
      const auto names = list_folder(folder);
      if (const int code = errno; !names) throw system_error("cannot read " + quote(folder), code);
      if (names->size() > kMaxFolderFiles) {
        throw Error(fmt::format("{} has more than {} files", quote(folder), kMaxFolderFiles));
      }
      for (const std::string& name : *names) {
        if (!name.ends_with(".json") || name == kGroupsFile || name == kCountersFile) continue;
        opened.emplace_back(fmt::format("{}/{}", folder, name));
      }
    }
    return files_.emplace(std::move(opened));
  }

  // `key` must outlive this.
  const std::vector<Hit>& hits(std::string_view key) {
    for (const auto& [searched, found] : searches_) {
      if (searched == key) return found;
    }
    std::vector<Hit> found;
    for (const TableFile& file : files()) {
      for (const TableFile::Field& field : file.fields(key)) found.push_back({&file, field});
    }
    return searches_.emplace_back(key, std::move(found)).second;
  }

  const Hit* find(std::string_view key, std::string_view name) {
    for (const Hit& hit : hits(key)) {
      if (same_name(hit.field.value, name)) return &hit;
    }
    return nullptr;
  }

 private:
  std::vector<std::string> folders_;
  std::optional<std::vector<TableFile>> files_;
  std::list<std::pair<std::string_view, std::vector<Hit>>> searches_;
};

Table::Table(const std::string& root, Architecture architecture,
             const std::vector<std::string>& folders)
    : architecture_(architecture) {
  const std::string top = fmt::format("{}/{}", root, to_string(architecture));
  for (const std::string& folder : folders) folders_.push_back(fmt::format("{}/{}", top, folder));
  own_ = std::make_unique<EntryFiles>(folders_);
  standard_ = std::make_unique<EntryFiles>(folders.empty() ? folders : std::vector{top});
}

Table::Table(Table&&) noexcept = default;
Table::~Table() = default;

// Adds the fields of the standard entry that it refers to. Its own come first, and so prevail.
JsonObject Table::completed(JsonObject object) const {
  const std::string name(object[kStandardKey]);
  if (name.empty()) return object;
  const EntryFiles::Hit* hit = standard_->find(kEventKey, name);
  if (hit == nullptr) hit = standard_->find(kMetricKey, name);
  if (hit == nullptr) {
    throw damaged(object.place, "the architecture has no standard event " + excerpt(name));
  }
  const JsonObject standard = hit->object();
  if (object["MetricExpr"].empty() && !standard["MetricExpr"].empty())
    object.place = standard.place;
  std::erase_if(object.fields, [](const auto& field) { return field.second.empty(); });
  object.fields.insert(object.fields.end(), standard.fields.begin(), standard.fields.end());
  return object;
}

std::vector<JsonObject> Table::named(std::string_view key, std::string_view name) const {
  std::vector<JsonObject> found;
  for (const std::string_view searched : {key, kStandardKey}) {
    if (searched == kStandardKey && standard_->files().empty()) break;
    for (const EntryFiles::Hit& hit : own_->hits(searched)) {
      if (!same_name(hit.field.value, name)) continue;
      JsonObject object = hit.object();
      if (searched == kStandardKey && !object[key].empty()) continue;  // It has a name of its own.
      object = completed(std::move(object));
      if (!name.empty() && same_name(object[key], name)) found.push_back(std::move(object));
    }
  }
  return found;
}

std::vector<TableEvent> Table::events_named(std::string_view name) const {
  std::vector<TableEvent> found;
  for (const JsonObject& object : named(kEventKey, name)) {
    found.push_back(to_event(object, architecture_));
  }
  return found;
}

std::vector<TableMetric> Table::metrics_named(std::string_view name) const {
  std::vector<TableMetric> found;
  for (const JsonObject& object : named(kMetricKey, name)) {
    found.push_back(to_metric(object, architecture_));
  }
  return found;
}

std::vector<TableMetric> Table::metrics_in_group(std::string_view group) const {
  constexpr std::string_view kGroupKey = "MetricGroup";
  std::vector<TableMetric> found;
  const auto consider = [&](JsonObject object) {
    object = completed(std::move(object));
    if (!group.empty() && !object[kMetricKey].empty() && lists_name(object[kGroupKey], group)) {
      found.push_back(to_metric(object, architecture_));
    }
  };
  for (const EntryFiles::Hit& hit : own_->hits(kGroupKey)) {
    if (lists_name(hit.field.value, group)) consider(hit.object());
  }
  if (standard_->files().empty()) return found;
  for (const EntryFiles::Hit& hit : own_->hits(kStandardKey)) {
    if (standard_->find(kMetricKey, hit.field.value) == nullptr) continue;
    JsonObject object = hit.object();
    if (object[kGroupKey].empty()) consider(std::move(object));
  }
  return found;
}

std::vector<TableEvent> Table::events() const {
  std::vector<TableEvent> all;
  for (const TableFile& file : own_->files()) {
    for (JsonObject& object : file.objects()) {
      object = completed(std::move(object));
      if (!object[kEventKey].empty()) all.push_back(to_event(object, architecture_));
    }
  }
  return all;
}

std::vector<TableMetric> Table::metrics() const {
  std::vector<TableMetric> all;
  for (const TableFile& file : own_->files()) {
    for (JsonObject& object : file.objects()) {
      object = completed(std::move(object));
      if (!object[kMetricKey].empty()) all.push_back(to_metric(object, architecture_));
    }
  }
  return all;
}

std::vector<JsonObject> Table::objects_in(std::string_view file_name) const {
  std::vector<JsonObject> all;
  for (const std::string& folder : folders_) {
    const std::string path = fmt::format("{}/{}", folder, file_name);
    if (!file_exists(path)) continue;
    for (JsonObject& object : TableFile(path).objects()) all.push_back(std::move(object));
  }
  return all;
}

std::vector<MetricGroup> Table::group_descriptions() const {
  std::vector<MetricGroup> groups;
  for (const JsonObject& object : objects_in(kGroupsFile)) {
    for (const auto& [name, description] : object.fields) groups.push_back({name, description});
  }
  return groups;
}

std::vector<CounterTotals> Table::counter_totals() const {
  std::vector<CounterTotals> totals;
  for (const JsonObject& object : objects_in(kCountersFile)) {
    totals.push_back(to_counter_totals(object, architecture_));
  }
  return totals;
}

}  // namespace forge_stat::tables
