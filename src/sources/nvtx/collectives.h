// Numbers NCCL's collectives. Every rank makes those of one communicator in the same order.
#pragma once

#include <string>

namespace tracecup::nvtx {

// The name may be null.
bool isCollective(const char* call);

// Counts the call that has these decoded payloads, and adds its number to them, from 0.
void addSequenceNumber(std::string& json);

}  // namespace tracecup::nvtx
