#include "model/driver_callers.h"

#include <atomic>
#include <deque>
#include <mutex>
#include <unordered_set>

#include "base/per_process.h"
#include "patch/shared_object.h"

namespace tracecup::model {
namespace {

// The compiler gives a kernel that makes calls at least the first, and the driver's own device
// functions need the second.
constexpr int kFewestWithCalls = 24;
constexpr int kFewestWithDriverCalls = 32;

struct Question {
  const char* name;
  std::shared_ptr<Image> image;
  int capability;
};

struct DriverCallers {
  // Held while answering, so that a flush can wait for the worker's answers.
  std::mutex answering;
  std::mutex mutex;
  std::deque<Question> questions;
  std::atomic<size_t> openCount = 0;
  std::unordered_set<const char*> names;
};

}  // namespace

bool mayTakeMoreRegisters(int compiled) {
  return compiled >= kFewestWithCalls && compiled < kFewestWithDriverCalls;
}

void askWhetherItCallsDriver(const char* name, std::shared_ptr<Image> image, int capability) {
  auto& callers = perProcess<DriverCallers>();
  const std::lock_guard lock(callers.mutex);
  callers.questions.push_back({name, std::move(image), capability});
  ++callers.openCount;
}

bool hasOpenQuestions() { return perProcess<DriverCallers>().openCount != 0; }

void answerQuestions() {
  if (!hasOpenQuestions()) return;
  auto& callers = perProcess<DriverCallers>();
  const std::lock_guard turn(callers.answering);
  std::unique_lock lock(callers.mutex);
  while (!callers.questions.empty()) {
    const Question question = callers.questions.front();
    lock.unlock();
    bool callsDriver = false;
    // The image may be part of a library that the program is about to close.
    patch::withModulesPinned([&](std::span<const patch::SharedObject> /*modules*/) {
      callsDriver = question.image->contentsForCapability(question.capability)
                        .driverCallers.contains(question.name);
    });
    lock.lock();
    if (callsDriver) callers.names.insert(question.name);
    callers.questions.pop_front();
    --callers.openCount;
  }
}

int registersAtLaunch(const char* name, int compiled) {
  if (!mayTakeMoreRegisters(compiled)) return compiled;
  auto& callers = perProcess<DriverCallers>();
  const std::lock_guard lock(callers.mutex);
  return callers.names.contains(name) ? kFewestWithDriverCalls : compiled;
}

}  // namespace tracecup::model
