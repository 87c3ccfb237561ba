#include "model/event.h"

#include <mutex>
#include <unordered_map>

#include "base/per_process.h"

namespace tracecup::model {
namespace {

struct Events {
  Event& entryFor(CUevent handle) {
    Event& event = byHandle[handle];
    if (event.id == 0) event.id = ++lastId;
    return event;
  }

  std::mutex mutex;
  std::unordered_map<CUevent, Event> byHandle;
  uint32_t lastId = 0;
  uint64_t lastRecordingId = 0;
};

}  // namespace

void learnNewEvent(CUevent handle, const Context* context) {
  auto& events = perProcess<Events>();
  const std::lock_guard lock(events.mutex);
  events.byHandle[handle] = {++events.lastId, context};
}

Event eventOf(CUevent handle) {
  auto& events = perProcess<Events>();
  const std::lock_guard lock(events.mutex);
  return events.entryFor(handle);
}

Event noteRecording(CUevent handle, const Context& context) {
  auto& events = perProcess<Events>();
  const std::lock_guard lock(events.mutex);
  Event& event = events.entryFor(handle);
  event.context = &context;
  event.recordingId = ++events.lastRecordingId;
  return event;
}

void forgetEvent(CUevent handle) {
  auto& events = perProcess<Events>();
  const std::lock_guard lock(events.mutex);
  events.byHandle.erase(handle);
}

void forgetAllRecordings() {
  auto& events = perProcess<Events>();
  const std::lock_guard lock(events.mutex);
  for (auto& [handle, event] : events.byHandle) event = {event.id};
}

}  // namespace tracecup::model
