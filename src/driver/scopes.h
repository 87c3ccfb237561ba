// Thread state that our own driver calls change for a while, and then put back.
#pragma once

#include "driver/driver.h"

namespace tracecup::driver {

// Without this, many calls would end a stream capture that any thread holds in global mode.
class RelaxedCapture {
 public:
  RelaxedCapture() : exchanged_(exchange()) {}
  ~RelaxedCapture() {
    if (exchanged_) exchange();
  }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  // The program's capture is at stake, so it is tried twice.
  bool exchange() {
    for (int attempt = 0; attempt < 2; ++attempt) {
      if (cuThreadExchangeStreamCaptureMode(&mode_) == CUDA_SUCCESS) return true;
    }
    return false;
  }

  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool exchanged_;
};

// The same for good, in a thread of our own. False if the driver refuses.
inline bool relaxCaptureMode() {
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  return cuThreadExchangeStreamCaptureMode(&mode) == CUDA_SUCCESS;
}

// Makes a context current, in relaxed capture mode.
class InContext {
 public:
  explicit InContext(CUcontext context) : status_(cuCtxPushCurrent(context)) {}
  ~InContext() {
    CUcontext popped = nullptr;
    // The program must get its own context back, and setting none is another way to pop.
    if (status_ == CUDA_SUCCESS && cuCtxPopCurrent(&popped) != CUDA_SUCCESS)
      cuCtxSetCurrent(nullptr);
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;

  CUresult status() const { return status_; }

 private:
  RelaxedCapture relaxed_;
  CUresult status_;
};

}  // namespace tracecup::driver
