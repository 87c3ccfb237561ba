// NVTX's marks and ranges, as MARKER and MARKER_DATA records.
#pragma once

#include "records/client_slot.h"
#include "sources/nvtx/types.h"

namespace tracecup::nvtx {

// What a call says about a mark or a range: attributes, or only a message.
class Annotation {
 public:
  explicit Annotation(const nvtxEventAttributes_t* attributes);
  explicit Annotation(const char* message);
  explicit Annotation(const wchar_t* message);

  const nvtxEventAttributes_t& attributes() const { return attributes_; }
  bool hasData() const { return hasData_; }

 private:
  nvtxEventAttributes_t attributes_{};
  bool hasData_ = false;
};

void mark(nvtxDomainHandle_t domain, const Annotation& annotation);

nvtxRangeId_t startRange(nvtxDomainHandle_t domain, const Annotation& annotation);
void endRange(nvtxDomainHandle_t domain, nvtxRangeId_t id);

// Each thread has a stack for each domain. Both return the range's depth, counted from 0.
int pushRange(nvtxDomainHandle_t domain, const Annotation& annotation);
// Negative if the stack is empty.
int popRange(nvtxDomainHandle_t domain);
// The one that popRange() would end, or 0.
nvtxRangeId_t innermostRange(nvtxDomainHandle_t domain);

// Call before a client turns MARKER on, so that it gets no end of a range whose start it missed.
void skipOpenRanges(ClientSlot client);
// Call once it is enabled. Only from here on is every thread sure to record a range's start.
void admitNewRanges(ClientSlot client);

}  // namespace tracecup::nvtx
