// The recording of tracecupStartRecording, which is independent of one that the tool has begun.

#include <unistd.h>

#include <thread>

#include "recorder/recording.h"
#include "trace/output/file.h"
#include "trace/output/file_name.h"

namespace tracecup::recorder {
namespace {

struct FromCode {
  template <typename Action>
  static void with(Action action) {
    ++users;
    if (Recording* found = recording) reportingErrors([&] { action(*found); });
    --users;
  }

  static inline constinit std::atomic<Recording*> recording = nullptr;
  // The callbacks that may be using it.
  static inline constinit std::atomic<int> users = 0;
  // A start or a stop is under way.
  static inline constinit std::atomic<bool> isChanging = false;
  static inline constinit bool hasRecorded = false;
  // In a forked child, the parent's. Its records are dropped.
  static inline constinit Recording* inherited = nullptr;
};

void finishAtExit() {
  if (FromCode::isChanging.exchange(true)) return;
  FromCode::with([](Recording& recording) { recording.session().end(trace::Ending::kExit); });
}

void forgetInChild() {
  if (Recording* parents = FromCode::recording.exchange(nullptr)) FromCode::inherited = parents;
  FromCode::users = 0;
  FromCode::isChanging = false;
}

void release() {
  const std::unique_ptr<Recording> recording(FromCode::recording.exchange(nullptr));
  while (FromCode::users != 0) std::this_thread::yield();
  recording->client().destroy();
}

CUptiResult start(const char* pattern) {
  if (FromCode::recording != nullptr) return CUPTI_ERROR_INVALID_OPERATION;
  [[maybe_unused]] static const bool kHasHandlers =
      std::atexit(finishAtExit) == 0 && pthread_atfork(nullptr, nullptr, forgetInChild) == 0;
  trace::RunSettings run;
  const bool hasFile = reportingErrors([&] {
    run = trace::RunSettings::begin(pattern);
    const std::string path = trace::expandPattern(run.pattern).path;
    if (!trace::claimFile(path, run)) throw std::runtime_error(path + " is in use by another run");
  });
  if (!hasFile) return CUPTI_ERROR_INVALID_PARAMETER;
  const bool hasBegun = reportingErrors([&] {
    if (FromCode::inherited != nullptr)
      std::exchange(FromCode::inherited, nullptr)->client().destroy();
    auto* recording = new Recording(run, Recording::callbacks<FromCode>());
    FromCode::recording = recording;
    if (std::exchange(FromCode::hasRecorded, true))
      recording->session().processTrace().skipDiagnostics();
    recording->session().enable();
    recording->session().wake();
  });
  if (hasBegun) return CUPTI_SUCCESS;
  FromCode::with([](Recording& recording) { recording.session().end(trace::Ending::kStop); });
  if (FromCode::recording != nullptr) release();
  return CUPTI_ERROR_UNKNOWN;
}

CUptiResult stop() {
  Recording* recording = FromCode::recording;
  if (recording == nullptr) return CUPTI_ERROR_INVALID_OPERATION;
  const bool hasEnded = reportingErrors([&] {
    recording->session().endCapture();
    recording->session().awaitWork();
  });
  recording->session().end(trace::Ending::kStop);
  const bool isWhole = hasEnded && !recording->session().processTrace().hasFailedToWrite();
  release();
  return isWhole ? CUPTI_SUCCESS : CUPTI_ERROR_UNKNOWN;
}

template <typename Change>
CUptiResult alone(Change change) {
  if (FromCode::isChanging.exchange(true)) return CUPTI_ERROR_INVALID_OPERATION;
  CUptiResult result = CUPTI_ERROR_UNKNOWN;
  reportingErrors([&] { result = change(); });
  FromCode::isChanging = false;
  return result;
}

}  // namespace
}  // namespace tracecup::recorder

extern "C" CUptiResult recorderStart(const char* path) {
  return tracecup::recorder::alone([&] { return tracecup::recorder::start(path); });
}

extern "C" CUptiResult recorderStop() {
  return tracecup::recorder::alone(tracecup::recorder::stop);
}
