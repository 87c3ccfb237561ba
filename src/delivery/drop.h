#pragma once

#include "records/gpu_work.h"

namespace tracecup::delivery {

// Counts every record that the work would have given, and frees what it holds.
[[gnu::cold, gnu::noinline]] void drop(records::GpuWork& work, const char* cause);

}  // namespace tracecup::delivery
