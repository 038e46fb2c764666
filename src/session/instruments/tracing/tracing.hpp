#pragma once

#include <memory>

#include "analysis/analyser.hpp"
#include "capture/capture.hpp"
#include "session/spec.hpp"

namespace forge_stat::session {

// Samples beside the counts, and feeds the analysers. All runs add up in one trace. It samples the
// cgroups that `counted` counts, if any. `left_out` names analysers whose reports come from
// elsewhere. Throws Error for a bad event or field.
std::unique_ptr<Instrument> tracing_instrument(
    const Spec& spec, const analysis::AnalyserRequests& analysers,
    const capture::CaptureOptions& capture, const kernel::Machine& machine,
    const attach::Target& target, const count::Plan& counted, const Names& left_out = {});

Names cgroups_counted_by(const count::Plan& counted);

}  // namespace forge_stat::session
