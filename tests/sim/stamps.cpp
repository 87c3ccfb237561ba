// Stamps in host memory appear when their time comes: in the next call, or else through a thread
// that exists only while stamps are being made.
#include <sys/prctl.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "sim.h"

namespace sim {
namespace {

std::optional<int64_t> writerStaysUntil;

void writeStamps() {
  prctl(PR_SET_NAME, "sim-stamps");
  prctl(PR_SET_TIMERSLACK, 1);
  for (;;) {
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    const std::lock_guard lock(state().mutex);
    storeDueStamps();
    if (!state().stampsToCome.empty() || now() < *writerStaysUntil) continue;
    writerStaysUntil.reset();
    return;
  }
}

}  // namespace

void expectStamps() {
  constexpr int64_t kLinger = 5'000'000;
  if (!writerStaysUntil) std::thread(writeStamps).detach();
  writerStaysUntil = now() + kLinger;
}

void storeStamp(uint64_t* word, int64_t time) {
  const auto* allocation = allocationAt(reinterpret_cast<CUdeviceptr>(word));
  require(allocation != nullptr, CUDA_ERROR_ILLEGAL_ADDRESS);
  if (allocation->second.type == CU_MEMORYTYPE_HOST) {
    expectStamps();
    state().stampsToCome.emplace(time, word);
  } else {
    *word = gpuTime(time);
  }
}

void runGraphKernel(const std::string& name, const GraphKernelArguments& given, int64_t time) {
  constexpr uint64_t kLogEntries = 1U << 20U;
  const auto [word, number, counter, destination, mirror] = given;
  if (word == nullptr) return;
  if (mirror != nullptr) storeStamp(mirror, time);
  if (name == "tracecup_publish") {
    std::copy_n(word, number, destination);
    if (counter != nullptr) destination[number] = *counter;
  } else if (counter == nullptr) {
    storeStamp(word, time);
  } else if (name == "tracecup_begin") {
    std::fill_n(word, number, 0);
    word[number] = *counter;
    storeStamp(word, time);
  } else {
    uint64_t* entry = destination + *counter % kLogEntries * 2;
    entry[0] = gpuTime(time);
    entry[1] = (*counter)++ << 32U | static_cast<uint32_t>(reinterpret_cast<uintptr_t>(word));
    ++*word;
  }
}

void storeDueStamps() {
  auto& stamps = state().stampsToCome;
  for (; !stamps.empty() && stamps.begin()->first <= now(); stamps.erase(stamps.begin())) {
    const auto [time, word] = *stamps.begin();
    if (allocationAt(reinterpret_cast<CUdeviceptr>(word)) != nullptr)
      std::atomic_ref<uint64_t>{*word}.store(gpuTime(time));
    logLateStamp(time);
  }
}

}  // namespace sim
