// Reading activity records. Newer layouts only add fields at the end, so those that the recorder
// uses fit any library since CUDA 12.
#pragma once

#include <cupti.h>

#include "trace/fields.h"

namespace tracecup::recorder {

template <typename Record>
const Record& as(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

inline const char* orEmpty(const char* text) { return text != nullptr ? text : ""; }

// The trace's enums have the values of CUPTI's. A value from a newer library becomes kUnknown.
template <typename Enum>
Enum fromCupti(size_t value) {
  return value < trace::kWords<Enum>.size() ? static_cast<Enum>(value) : Enum::kUnknown;
}

}  // namespace tracecup::recorder
