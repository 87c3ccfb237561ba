// These tests use the built libcupti as a client does, on the simulated driver.
#pragma once

#include <cupti.h>
#include <gtest/gtest.h>
#include <tracecup/tracecup.h>

#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "sim/control.h"
#include "support/workspace.h"

#define ASSERT_OK(call) ASSERT_EQ(static_cast<int>(call), 0)
#define EXPECT_OK(call) EXPECT_EQ(static_cast<int>(call), 0)

using Kernel = CUpti_ActivityKernel10;
using Call = CUpti_ActivityAPI;

inline constexpr uint64_t kMicrosecond = 1000;
inline constexpr uint64_t kMillisecond = 1'000'000;
// A kernel to be timed, and one that keeps its stream busy meanwhile.
inline constexpr uint64_t kSpan = 10 * kMicrosecond;
inline constexpr uint64_t kBacklog = 150 * kMillisecond;
inline constexpr uint64_t kEndless = 3'600'000 * kMillisecond;

// A client's buffer callbacks, and all that they have been given.
class Inbox {
 public:
  Inbox();
  ~Inbox();
  Inbox(const Inbox&) = delete;
  Inbox& operator=(const Inbox&) = delete;

  static void enable(std::initializer_list<CUpti_ActivityKind> kinds);

  // Buffer by buffer.
  std::vector<std::vector<const CUpti_Activity*>> buffers();

  template <typename Record>
  std::vector<Record> delivered(CUpti_ActivityKind kind) {
    std::vector<Record> found;
    for (const auto& buffer : buffers()) {
      for (const CUpti_Activity* record : buffer) {
        if (record->kind == kind) found.push_back(*reinterpret_cast<const Record*>(record));
      }
    }
    return found;
  }

  template <typename Record>
  std::vector<Record> flushed(CUpti_ActivityKind kind) {
    EXPECT_OK(cuptiActivityFlushAll(0));
    return delivered<Record>(kind);
  }

  // Waits for the current context's work.
  std::vector<Kernel> kernels();
  size_t buffersOut();

  // 0 refuses to give one.
  std::atomic<size_t> bufferSize = size_t{1} << 20U;
  size_t misalignment = 0;
  size_t maxRecords = 0;
  std::function<void()> onRequested;
  std::function<void()> onCompleted;

 private:
  struct Returned {
    uint8_t* start;
    size_t validSize;
  };

  static Inbox& current();
  static void request(uint8_t** buffer, size_t* size, size_t* mostRecords);
  static void complete(CUcontext context, uint32_t stream, uint8_t* buffer, size_t size,
                       size_t validSize);

  TracecupClient client_;
  std::mutex mutex_;
  std::map<uint8_t*, std::vector<uint8_t>> storage_;
  std::vector<Returned> returned_;
};

// Subscribes the current client for as long as it lives.
class Listener {
 public:
  using Callback = std::function<void(CUpti_CallbackDomain, CUpti_CallbackId, const void*)>;

  explicit Listener(Callback callback);
  ~Listener() { cuptiUnsubscribe(handle); }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;

  // Calls `callback` around one driver function.
  Listener(CUpti_CallbackId id, const std::function<void(const CUpti_CallbackData&)>& callback);

  CUpti_SubscriberHandle handle = nullptr;

 private:
  Callback callback_;
};

// Sets an environment variable, before the library reads it and before any other thread starts.
struct Setting {
  Setting(const char* name, const char* value) {
    setenv(name, value, 1);  // NOLINT(concurrency-mt-unsafe)
  }
};

// The summed counts of the diagnostics that contain `text`.
uint64_t diagnosticCount(const std::string& text);
size_t droppedRecords();
uint64_t timestamp();
// Launches through the fake runtime.
cudaError_t launchThroughRuntime(unsigned threads = 1);
