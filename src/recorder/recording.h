#pragma once

#include <optional>

#include "recorder/nvtx_watch.h"
#include "recorder/own_client.h"
#include "recorder/session.h"

namespace tracecup::recorder {

// One client of CUPTI's, and what becomes of its callbacks.
class Recording {
 public:
  // CUPTI's buffer callbacks have no argument that could tell two recordings apart. So each has its
  // own, in which `Find::with(action)` calls action(recording) if there is one.
  template <typename Find>
  static OwnClient::Callbacks callbacks() {
    return {[](uint8_t** buffer, size_t* size, size_t* maxRecords) {
              *buffer = takeBuffer();
              *size = kBufferSize;
              *maxRecords = 0;
              Find::with([](Recording& recording) { recording.onRecords(); });
            },
            [](CUcontext, uint32_t, uint8_t* buffer, size_t, size_t validSize) {
              Find::with([&](Recording& each) {
                each.session().processTrace().addBuffer(buffer, validSize);
              });
              giveBack(buffer);
            },
            [](void*, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
              Find::with([&](Recording& recording) { recording.onCall(domain, id, data); });
            },
            [](TracecupEnding how, int signal) {
              Find::with([&](Recording& recording) { recording.onEnd(how, signal); });
            }};
  }

  // Throws std::runtime_error. Call session().enable() once the callbacks can find it.
  Recording(trace::RunSettings run, const OwnClient::Callbacks& callbacks);

  const OwnClient& client() const { return client_; }
  Session& session() { return *session_; }

  // For pthread_atfork.
  void beforeFork() { nvtxWatch_.mutex().lock(); }
  void afterForkInParent() { nvtxWatch_.mutex().unlock(); }
  void afterForkInChild();

 private:
  static constexpr size_t kBufferSize = size_t{1} << 20U;

  static uint8_t* takeBuffer();
  static void giveBack(uint8_t* buffer);
  void onRecords();
  void onCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
  void onEnd(TracecupEnding how, int signal);

  trace::RunSettings run_;
  OwnClient client_;
  NvtxWatch nvtxWatch_{run_};
  std::unique_ptr<Session> session_ = std::make_unique<Session>(run_, client_);
};

}  // namespace tracecup::recorder
