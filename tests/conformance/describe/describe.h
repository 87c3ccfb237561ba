#pragma once

#include <cupti.h>

#include <cstdint>
#include <string>

namespace conformance {

// Ids are replaced by the order in which they first appear. 0 and "invalid" keep their meaning.
std::string label(const char* family, uint64_t id);
bool hasLabel(const char* family, uint64_t id);
// Starts a family's numbering again.
void forgetLabels(const char* family);

// The address or handle that a scenario is working with. Any other is only "other" in an account.
inline CUdeviceptr subject = 0;

// Scenarios about a kernel's newer fields turn these on.
inline bool describesLimits = false;
inline bool describesPriority = false;

// The moments between which a step's records must lie.
struct Window {
  uint64_t start = 0;
  uint64_t end = 0;
};

uint32_t correlationIdOf(const CUpti_Activity& record);
// 0 unless it is a kernel in a graph.
uint64_t nodeIdOf(const CUpti_Activity& record);
// How many records of such a kind there are depends on the time and the GPU.
bool isSample(const CUpti_Activity& record);
std::string describeRecord(const CUpti_Activity& record, const Window& window);
std::string describeCallback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);

}  // namespace conformance
