#include "report/json.hpp"
#include "report/series/series.hpp"

namespace forge_stat::report {
namespace {

using IntervalTexts = std::vector<std::string>;

constexpr std::string_view kIntervalsKey = "intervals";

// They were printed while the command ran.
std::string intervals_text(const IntervalTexts& /*texts*/) { return ""; }
Json intervals_outline(const IntervalTexts& /*texts*/) { return Json::array(); }

LongLists intervals_list(const IntervalTexts& texts) {
  return {{kIntervalsKey, texts.size(),
           [&texts](std::size_t index) { return Json::parse(texts[index]); }}};
}

}  // namespace

SectionPtr intervals_section(std::vector<std::string> json_texts) {
  return make_section<intervals_text, intervals_outline, intervals_list>(kIntervalsKey,
                                                                         std::move(json_texts));
}

}  // namespace forge_stat::report
