#pragma once

// Everything but the Google Benchmark adapter, which is in forge_stat/benchmark.hpp.
#include "forge_stat/counters.hpp"
#include "forge_stat/error.hpp"
#include "forge_stat/results.hpp"
#include "forge_stat/status.hpp"
