#include "session/instrument.hpp"

namespace forge_stat::impl {

// Declares the function that an instrument's folder defines, and calls it.
#define FORGE_STAT_INSTRUMENT(make_request)              \
  std::unique_ptr<InstrumentRequest> make_request(void); \
  requests.push_back((make_request)())

InstrumentRequests instrument_requests() {
  InstrumentRequests requests;
  FORGE_STAT_INSTRUMENT(tracing_request);
  return requests;
}

}  // namespace forge_stat::impl
