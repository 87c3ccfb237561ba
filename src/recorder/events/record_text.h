// The texts that a trace has for the numbers in activity records.
#pragma once

#include <cupti.h>

#include <string>

namespace tracecup::recorder {

std::string_view callName(const CUpti_ActivityAPI& record);
std::string_view overheadName(CUpti_ActivityOverheadKind kind);
std::string uuidText(const CUuuid& uuid);

}  // namespace tracecup::recorder
