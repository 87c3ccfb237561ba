// Patches the driver's own functions over and over while 16 threads call them. It runs on whichever
// driver the library path gives.
#include <cuda.h>
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <deque>
#include <thread>

#include "base/diagnostics.h"
#include "patch/arch.h"
#include "patch/install.h"

namespace tracecup::patch {
namespace {

// A driver function whose one parameter points at its result.
class Query {
 public:
  Query(void* driver, const char* name) : entry_(static_cast<uint8_t*>(dlsym(driver, name))) {
    std::memcpy(&pristine_, entry_, sizeof pristine_);
    EXPECT_EQ(call(entry_, &expected_), CUDA_SUCCESS) << name;
  }

  bool answersRightly() const {
    uint64_t result = 0;
    return call(entry_, &result) == CUDA_SUCCESS && result == expected_;
  }

  Hook hook() {
    // A thread that is still in an earlier handler must not find a stub that is being written.
    void*& original = originals_.emplace_back();
    return {.target = {entry_},
            .handler = reinterpret_cast<void*>(&handle),
            .tag = &original,
            .original = &original};
  }

  // The library never does this. It is safe, as no thread can be in the middle of a jump.
  void unpatch() const {
    uint8_t* page = entry_ - reinterpret_cast<uintptr_t>(entry_) % getpagesize();
    const size_t size = entry_ + sizeof pristine_ - page;
    ASSERT_EQ(mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC), 0);
    *reinterpret_cast<volatile uint64_t*>(entry_) = pristine_;
    ASSERT_EQ(mprotect(page, size, PROT_READ | PROT_EXEC), 0);
  }

  // One store must replace its start whole.
  bool isAligned() const { return reinterpret_cast<uintptr_t>(entry_) % 64 <= 56; }

  static inline thread_local uint64_t diverted = 0;

 private:
  static CUresult call(void* code, uint64_t* result) {
    return reinterpret_cast<CUresult (*)(uint64_t*)>(code)(result);
  }

  static CUresult handle(Tag tag, uint64_t* result) {
    ++diverted;
    return call(tag.as<void*>(), result);
  }

  uint8_t* entry_;
  uint64_t pristine_ = 0;
  uint64_t expected_ = 0;
  std::deque<void*> originals_;
};

// A race is too rare to wait for in a debugger. Stubs are in no module.
void reportCrashes() {
  struct sigaction action {};
  action.sa_flags = SA_SIGINFO | SA_RESETHAND;
  action.sa_sigaction = [](int signal, siginfo_t* info, void* context) {
    auto* code = reinterpret_cast<char*>(arch::programCounter(*static_cast<ucontext_t*>(context)));
    Dl_info place{};
    dladdr(code, &place);
    dprintf(STDERR_FILENO, "signal %d for %p at %p, in %s, where %s starts at %p\n", signal,
            info->si_addr, code, place.dli_fname != nullptr ? place.dli_fname : "no module",
            place.dli_sname != nullptr ? place.dli_sname : "nothing", place.dli_saddr);
  };
  for (const int signal : {SIGSEGV, SIGILL, SIGBUS}) sigaction(signal, &action, nullptr);
}

TEST(AnyDriver, IsPatchedThousandsOfTimesWhileSixteenThreadsCallIt) {
  constexpr int kRounds = 2000;
  reportCrashes();
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  ASSERT_NE(driver, nullptr);
  ASSERT_EQ(reinterpret_cast<decltype(&cuInit)>(dlsym(driver, "cuInit"))(0), CUDA_SUCCESS);
  std::vector<Query> queries;
  for (const char* name :
       {"cuCtxGetCurrent", "cuDeviceGetCount", "cuDriverGetVersion", "cuModuleGetLoadingMode"})
    queries.emplace_back(driver, name);
  std::erase_if(queries, [](const Query& query) { return !query.isAligned(); });
  ASSERT_FALSE(queries.empty());

  std::atomic<bool> stop = false;
  std::atomic<uint64_t> wrong = 0;
  std::atomic<uint64_t> calls = 0;
  std::atomic<uint64_t> diverted = 0;
  std::array<std::thread, 16> callers;
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      constexpr size_t kBurst = 64;
      // Without the yield, the patching thread would get little time on a small machine.
      for (; !stop; std::this_thread::yield()) {
        for (size_t i = 0; i < kBurst; ++i)
          if (!queries[i % queries.size()].answersRightly()) ++wrong;
        calls += kBurst;
      }
      diverted += Query::diverted;
    });
  }
  for (int round = 0; round < kRounds && !HasFailure(); ++round) {
    std::vector<Hook> hooks(queries.size());
    for (size_t i = 0; i < queries.size(); ++i) hooks[i] = queries[i].hook();
    // So that the callers are under way, and waking takes the CPU from one of them at any point.
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    install(hooks);
    for (const Hook& hook : hooks) EXPECT_EQ(hook.refusal, "");
    for (const Query& query : queries) query.unpatch();
  }
  stop = true;
  for (std::thread& caller : callers) caller.join();

  std::printf("%zu functions, %zu calls, %zu of them diverted\n", queries.size(), calls.load(),
              diverted.load());
  EXPECT_EQ(wrong, 0);
  EXPECT_TRUE(0 < diverted && diverted < calls);
  EXPECT_FALSE(diagnosticAt(0)) << diagnosticAt(0)->message;
}

}  // namespace
}  // namespace tracecup::patch
