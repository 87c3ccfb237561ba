// The parameter structs of removed runtime functions include this header, which the toolkit does
// not ship. They need a macro and a type from it.
#pragma once

#include <cuda_runtime_api.h>

// What is left of a default argument, which a struct member cannot have.
#define __dv  // NOLINT(bugprone-reserved-identifier)

using cudaOutputMode_t = int;
