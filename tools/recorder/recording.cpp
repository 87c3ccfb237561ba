#include "recorder/recording.h"

#include <csignal>
#include <cstdio>
#include <system_error>

#include "recorder/own_client.h"
#include "trace/format.h"

namespace tracecup::recorder {
namespace {

// Bounds what a process loses if it is killed, or ends without running its exit handlers.
constexpr std::chrono::milliseconds kFlushInterval(250);

}  // namespace

void Recording::begin() {
  const std::lock_guard lock(mutex_);
  if (begun_ || ending_) return;
  begun_ = true;
  addMark(trace::kProcessBegan);
  writeChunk();

  // The thread inherits this mask, so that it takes none of the program's signals.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  try {
    flusher_ = std::thread([this] { flushPeriodically(); });
  } catch (const std::system_error&) {
    addDiagnostic("no thread could be started, so records are written only at exit", false, 1);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

void Recording::flushPeriodically() {
  const AsOwnClient client;
  std::unique_lock lock(mutex_);
  while (!endingChanged_.wait_for(lock, kFlushInterval, [&] { return ending_; })) {
    lock.unlock();
    cuptiActivityFlushAll(0);
    lock.lock();
  }
}

void Recording::addBuffer(uint8_t* buffer, size_t validSize) {
  const std::lock_guard lock(mutex_);
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, validSize, &record) == CUPTI_SUCCESS) {
    translator_.add(*record);
  }
  writeChunk();
}

void Recording::end() {
  std::unique_lock lock(mutex_);
  ending_ = true;
  endingChanged_.notify_all();
  lock.unlock();
  if (flusher_.joinable()) flusher_.join();
  const AsOwnClient client;
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  size_t dropped = 0;
  cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped);

  lock.lock();
  if (tracecupGetDiagnostic != nullptr) {
    TracecupDiagnostic diagnostic{};
    for (size_t i = 0; tracecupGetDiagnostic(i, &diagnostic) == CUPTI_SUCCESS; ++i) {
      addDiagnostic(diagnostic.message, diagnostic.isError != 0, diagnostic.count);
    }
  }
  if (dropped > 0) addDiagnostic("records are missing from this trace", true, dropped);
  if (lostChunks_ > 0) addDiagnostic("buffers of records could not be written", true, lostChunks_);
  if (begun_) addMark(trace::kProcessEnded);
  writeChunk();
}

void Recording::addDiagnostic(const char* message, bool isError, uint64_t count) {
  writer_.add(writer_.processTrack(),
              {trace::category::kDiagnostic,
               message,
               trace::now(),
               0,
               {{"severity", isError ? "error" : "warning"}, {"count", count}}});
}

void Recording::addMark(std::string_view name) {
  writer_.add(writer_.processTrack(), {trace::category::kMeta, name, trace::now()});
}

void Recording::writeChunk() {
  try {
    writer_.appendChunkTo(path_);
  } catch (const std::system_error& error) {
    if (lostChunks_++ == 0) std::fprintf(stderr, "tracecup: error: %s\n", error.what());
  }
}

}  // namespace tracecup::recorder
