#include "cli/interval_exports.hpp"

#include <fcntl.h>

#include <cerrno>
#include <utility>

#include "base/error.hpp"
#include "base/escape.hpp"
#include "base/write.hpp"

namespace forge_stat::cli {

IntervalExports::IntervalExports(const StatOptions& options) : path_(options.output.export_series) {
  if (options.spec.describes_machine && options.spec.window.interval > 0) kept_.emplace();
  if (!path_) return;
  format_ = report::series_format(*path_);
  if (format_ == report::SeriesFormat::prometheus) {
    replaced_.emplace(*path_);
    return;
  }
  appended_.reset(::open(path_->c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  if (!appended_) throw system_error("cannot write " + quote(*path_), errno);
}

void IntervalExports::add(const session::Interval& interval) {
  const std::uint64_t origin = interval.to_ns - interval.time_ns;
  if (std::exchange(origin_ns_, origin) != origin) ++run_;
  const report::SeriesInterval numbered{interval.table, interval.time_ns, run_};
  if (kept_) kept_->push_back(report::interval_json_text(numbered));
  if (!path_ || failure_) return;
  try {
    write(numbered);
  } catch (const Error& error) {
    failure_ = error.what();
  }
}

void IntervalExports::write(const report::SeriesInterval& interval) {
  if (replaced_) return replaced_->write(page_.next(interval));
  if (format_ == report::SeriesFormat::ndjson) return append(report::series_ndjson(interval));
  append(std::string(size_ == 0 ? report::kSeriesCsvHeader : "") + report::series_csv(interval));
}

void IntervalExports::append(std::string_view text) {
  const auto cut = [&] {
    // A pipe or a device has nothing to cut.
    return ftruncate(appended_.get(), static_cast<off_t>(size_)) == 0 || errno == EINVAL ? 0
                                                                                         : errno;
  };
  int code = size_ == 0 ? cut() : 0;
  if (code == 0) code = write_all(appended_.get(), text);
  if (code != 0) {
    cut();  // Half a line could be read as a smaller number.
    throw system_error("cannot write " + quote(*path_), code);
  }
  size_ += text.size();
}

void IntervalExports::move_to(Result& result) {
  if (kept_) result.sections.push_back(report::intervals_section(*std::exchange(kept_, {})));
  if (appended_ && ::close(appended_.release()) != 0 && !failure_)
    failure_ = system_error("cannot write " + quote(*path_), errno).what();
}

}  // namespace forge_stat::cli
