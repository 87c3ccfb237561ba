// NVTX's types and CUPTI's parameter structs for it, without NVTX's own implementation.
#pragma once

#define NVTX_NO_IMPL
#include <cupti.h>
#include <generated_nvtx_meta.h>
