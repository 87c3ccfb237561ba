// Thread state that our own driver calls change for a while, and then put back.
#pragma once

#include "driver/driver.h"

namespace tracecup::driver {

// Without this, many calls would end a stream capture that any thread holds in global mode.
class RelaxedCapture {
 public:
  RelaxedCapture() : exchanged_(cuThreadExchangeStreamCaptureMode(&mode_) == CUDA_SUCCESS) {}
  ~RelaxedCapture() {
    if (exchanged_) cuThreadExchangeStreamCaptureMode(&mode_);
  }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool exchanged_;
};

// Makes a context current, in relaxed capture mode.
class InContext {
 public:
  explicit InContext(CUcontext context) : status_(cuCtxPushCurrent(context)) {}
  ~InContext() {
    CUcontext popped = nullptr;
    if (status_ == CUDA_SUCCESS) cuCtxPopCurrent(&popped);
  }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;

  CUresult status() const { return status_; }

 private:
  RelaxedCapture relaxed_;
  CUresult status_;
};

}  // namespace tracecup::driver
