// The texts that a trace has for the numbers in activity records.
#pragma once

#include <cupti.h>
#include <tracecup/tracecup.h>

#include <string>

namespace tracecup::recorder {

std::string copyName(size_t direction, size_t source, size_t destination);
std::string memsetName(size_t memory);
std::string_view waitName(CUpti_ActivitySynchronizationType type);
std::string_view doubtName(TracecupDoubt doubt);
std::string_view callName(const CUpti_ActivityAPI& record);
std::string_view overheadName(CUpti_ActivityOverheadKind kind);
// For example "64x1x1".
std::string extentText(int32_t x, int32_t y, int32_t z);
std::string uuidText(const CUuuid& uuid);
// Empty for none. A floating-point one always has a point or an exponent.
std::string payloadText(CUpti_MetricValueKind kind, CUpti_MetricValue value);

}  // namespace tracecup::recorder
