#pragma once

#include <string>

#include "report/json_writer.hpp"
#include "result/gpu_report.hpp"

namespace forge_stat::impl {

std::string ring_label(std::string_view device, std::string_view ring);

std::string gpu_text(const GpuReport& report);
Json gpu_json(const GpuReport& report);

}  // namespace forge_stat::impl
