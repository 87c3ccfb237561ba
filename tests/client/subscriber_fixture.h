// A client that uses only the calls which name a subscriber.
#pragma once

#include <cstring>
#include <list>
#include <memory>
#include <span>

#include "support/fixture.h"

// The buffer callbacks take no user data, so each `Number` has functions of its own.
class Tool {
 public:
  // A user-defined record's fields, by their ids. Only their first 8 bytes are kept.
  using Fields = std::map<int, uint64_t>;

  template <size_t Number>
  static std::unique_ptr<Tool> make(bool allowsOthers = true) {
    static Tool* tool = nullptr;
    auto made = std::make_unique<Tool>();
    tool = made.get();
    CUpti_SubscriberParams params{.structSize = CUpti_SubscriberParams_STRUCT_SIZE,
                                  .subscriberName = "tool",
                                  .allowMultipleSubscribers = allowsOthers};
    const auto count = [](void* self, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {
      ++static_cast<Tool*>(self)->callbacks;
    };
    EXPECT_OK(cuptiSubscribe_v2(&tool->handle, count, tool, &params));
    EXPECT_OK(cuptiActivityRegisterCallbacks_v2(
        tool->handle,
        [](uint8_t** buffer, size_t* size, size_t* most, CUpti_BufferCallbackRequestInfo*) {
          tool->request(buffer, size, most);
        },
        [](uint8_t* buffer, size_t, size_t valid, CUpti_BufferCallbackCompleteInfo* info) {
          tool->complete({buffer, valid}, *info);
          if (tool->onCompleted) tool->onCompleted();
        }));
    return made;
  }

  Tool() = default;
  ~Tool() { cuptiUnsubscribe(handle); }
  Tool(const Tool&) = delete;
  Tool& operator=(const Tool&) = delete;

  template <typename Value>
  CUptiResult set(CUpti_ActivityAttribute attribute, Value value) const {
    size_t size = sizeof value;
    return cuptiActivitySetAttribute_v2(handle, attribute, &size, static_cast<void*>(&value));
  }

  uint64_t get(CUpti_ActivityAttribute attribute) const {
    uint64_t value = 0;
    size_t size = sizeof value;
    EXPECT_OK(cuptiActivityGetAttribute_v2(handle, attribute, &size, &value));
    return value;
  }

  CUptiResult enable(CUpti_ActivityKind kind, std::vector<int> ids = {}) const {
    CUpti_ActivityConfig config{sizeof config,
                                {sizeof config.fieldSelection, ids.size(), ids.data()}};
    return cuptiActivityEnable_v2(handle, kind, ids.empty() ? nullptr : &config);
  }

  // Reads the buffers now, long after their callbacks.
  template <typename Record>
  std::vector<Record> records(CUpti_ActivityKind kind) {
    const std::lock_guard lock(mutex_);
    std::vector<Record> found;
    for (const auto buffer : returned_) {
      forEachIn(buffer, [&](const CUpti_Activity* record) {
        if (record->kind == kind) found.push_back(*reinterpret_cast<const Record*>(record));
      });
    }
    return found;
  }

  // As each buffer's own layouts described them.
  std::vector<Fields> decoded() {
    const std::lock_guard lock(mutex_);
    return decoded_;
  }

  CUpti_SubscriberHandle handle = nullptr;
  std::atomic<int> callbacks = 0;
  std::function<void()> onCompleted;
  // 0 refuses to give one.
  std::atomic<size_t> bufferSize = 1U << 16U;

 private:
  template <typename Visit>
  void forEachIn(std::span<uint8_t> buffer, Visit visit) const {
    CUpti_Activity* record = nullptr;
    CUptiResult result = CUPTI_SUCCESS;
    while ((result = cuptiActivityGetNextRecord_v2(handle, buffer.data(), buffer.size(),
                                                   &record)) == CUPTI_SUCCESS)
      visit(record);
    EXPECT_EQ(result, CUPTI_ERROR_MAX_LIMIT_REACHED);
  }

  void request(uint8_t** buffer, size_t* size, size_t* mostRecords) {
    const std::lock_guard lock(mutex_);
    *size = bufferSize;
    *buffer = *size != 0 ? storage_.emplace_back(*size).data() : nullptr;
    *mostRecords = 0;
  }

  void complete(std::span<uint8_t> buffer, const CUpti_BufferCallbackCompleteInfo& info) {
    const std::lock_guard lock(mutex_);
    returned_.push_back(buffer);
    if (info.ppRecordLayouts == nullptr) return;
    forEachIn(buffer, [&](const CUpti_Activity* record) {
      ASSERT_LT(record->kind, info.numRecordLayouts);
      const CUpti_ActivityRecordLayout& layout = *info.ppRecordLayouts[record->kind];
      Fields& fields = decoded_.emplace_back();
      for (const auto& entry : std::span(layout.pEntries, layout.numFields)) {
        const auto* field = reinterpret_cast<const uint8_t*>(record) + entry.offset;
        EXPECT_EQ(reinterpret_cast<uintptr_t>(field) % entry.alignment, 0);
        std::memcpy(&fields[entry.fieldId], field, std::min<size_t>(entry.size, 8));
      }
    });
  }

  std::mutex mutex_;
  std::list<std::vector<uint8_t>> storage_;
  std::vector<std::span<uint8_t>> returned_;
  std::vector<Fields> decoded_;
};

inline void finishAndFlush() {
  EXPECT_OK(cuCtxSynchronize());
  EXPECT_OK(cuptiActivityFlushAll(0));
}
