#include "support/fixture.h"

#include <array>

#include "programs/fake_runtime.h"

namespace {

std::mutex inboxesMutex;
std::map<TracecupClient, Inbox*> inboxes;

TracecupClient currentClient() {
  TracecupClient client = 0;
  tracecupSetCurrentClient(TRACECUP_CLASSIC_CLIENT, &client);
  tracecupSetCurrentClient(client, nullptr);
  return client;
}

}  // namespace

Inbox::Inbox() : client_(currentClient()) {
  const std::lock_guard lock(inboxesMutex);
  inboxes[client_] = this;
  EXPECT_OK(cuptiActivityRegisterCallbacks(request, complete));
}

Inbox::~Inbox() {
  TracecupClient previous = 0;
  if (tracecupSetCurrentClient(client_, &previous) != CUPTI_SUCCESS) return;
  EXPECT_OK(cuptiFinalize());
  EXPECT_EQ(buffersOut(), 0);
  tracecupSetCurrentClient(previous, nullptr);
}

Inbox& Inbox::current() {
  const std::lock_guard lock(inboxesMutex);
  return *inboxes.at(currentClient());
}

void Inbox::enable(std::initializer_list<CUpti_ActivityKind> kinds) {
  for (const CUpti_ActivityKind kind : kinds) EXPECT_OK(cuptiActivityEnable(kind));
}

void Inbox::request(uint8_t** buffer, size_t* size, size_t* mostRecords) {
  Inbox& inbox = current();
  if (inbox.onRequested) inbox.onRequested();
  *size = inbox.bufferSize;
  *mostRecords = inbox.maxRecords;
  std::vector<uint8_t> bytes(*size + inbox.misalignment);
  *buffer = *size != 0 ? bytes.data() + inbox.misalignment : nullptr;
  const std::lock_guard lock(inbox.mutex_);
  if (*buffer != nullptr) inbox.storage_[*buffer] = std::move(bytes);
}

void Inbox::complete(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t size,
                     size_t validSize) {
  Inbox& inbox = current();
  {
    const std::lock_guard lock(inbox.mutex_);
    EXPECT_LE(validSize, size);
    EXPECT_TRUE(inbox.storage_.contains(buffer));
    inbox.returned_.push_back({buffer, validSize});
  }
  if (inbox.onCompleted) inbox.onCompleted();
}

std::vector<std::vector<const CUpti_Activity*>> Inbox::buffers() {
  const std::lock_guard lock(mutex_);
  std::vector<std::vector<const CUpti_Activity*>> all;
  for (const auto& [start, validSize] : returned_) {
    auto& records = all.emplace_back();
    CUpti_Activity* record = nullptr;
    CUptiResult result = CUPTI_SUCCESS;
    while ((result = cuptiActivityGetNextRecord(start, validSize, &record)) == CUPTI_SUCCESS) {
      records.push_back(record);
    }
    EXPECT_EQ(result, CUPTI_ERROR_MAX_LIMIT_REACHED);
  }
  return all;
}

std::vector<Kernel> Inbox::kernels() {
  EXPECT_OK(cuCtxSynchronize());
  return flushed<Kernel>(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
}

size_t Inbox::buffersOut() {
  const std::lock_guard lock(mutex_);
  return storage_.size() - returned_.size();
}

Listener::Listener(Callback callback) : callback_(std::move(callback)) {
  const auto forward = [](void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void* data) {
    static_cast<Listener*>(self)->callback_(domain, id, data);
  };
  EXPECT_OK(cuptiSubscribe(&handle, forward, this));
}

Listener::Listener(CUpti_CallbackId id,
                   const std::function<void(const CUpti_CallbackData&)>& callback)
    : Listener(
          [callback](CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/, const void* data) {
            callback(*static_cast<const CUpti_CallbackData*>(data));
          }) {
  EXPECT_OK(cuptiEnableCallback(1, handle, CUPTI_CB_DOMAIN_DRIVER_API, id));
}

uint64_t diagnosticCount(const std::string& text) {
  uint64_t count = 0;
  TracecupDiagnostic diagnostic{};
  for (size_t i = 0; tracecupGetDiagnostic(i, &diagnostic) == CUPTI_SUCCESS; ++i) {
    if (std::string(diagnostic.message).find(text) != std::string::npos) count += diagnostic.count;
  }
  return count;
}

size_t droppedRecords() {
  size_t dropped = 0;
  EXPECT_OK(cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped));
  return dropped;
}

uint64_t timestamp() {
  uint64_t time = 0;
  EXPECT_OK(cuptiGetTimestamp(&time));
  return time;
}

cudaError_t launchThroughRuntime(unsigned threads) {
  uint64_t zero = 0;
  std::array<void*, 2> arguments{&zero, &zero};
  return cudaLaunchKernel(reinterpret_cast<void*>(fakeSpinStub), 1, threads, arguments.data(), 0,
                          nullptr);
}
