#include "analysis/analyser.hpp"

namespace forge_stat::impl {

// Declares the function that an analyser's folder defines, and calls it.
#define FORGE_STAT_ANALYSER(make_request)              \
  std::unique_ptr<AnalyserRequest> make_request(void); \
  requests.push_back((make_request)())

AnalyserRequests analyser_requests() {
  AnalyserRequests requests;
  FORGE_STAT_ANALYSER(summary_request);
  FORGE_STAT_ANALYSER(sched_request);
  FORGE_STAT_ANALYSER(gpu_request);
  FORGE_STAT_ANALYSER(timeline_request);
  return requests;
}

}  // namespace forge_stat::impl
