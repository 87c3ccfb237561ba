// Threads that are in the worst place when a jump is written. Each test checks that they were.
// Those of the suite AnyDriver also run beside a GPU, whose machine may have another kernel.
#if defined(__x86_64__)
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <semaphore>
#include <thread>

#include "base/clock.h"
#include "base/diagnostics.h"
#include "patch/arch.h"
#include "patch/install.h"

// Each reads `count` bytes and returns `value`. The jump overwrites the instruction that reads, so
// a thread stays in the middle of the jump's place for as long as that takes.
asm(R"(
  .text
  .balign 16
  .globl readers
  readers:
  .rept 64
    .balign 16; push %rbp; mov %edi, %edx; rep lodsb; mov %edx, %eax; pop %rbp; ret
  .endr
)");
extern "C" uint8_t readers[];

namespace tracecup::patch {
namespace {

using namespace std::chrono_literals;

constexpr size_t kReaders = 64;
constexpr size_t kEndless = size_t{64} << 30U;

class Reader {
 public:
  explicit Reader(size_t index = 0) : entry_(readers + 16 * index) { diverted = 0; }

  bool read(size_t count) const {
    using Signature = int(int value, const void* bytes, int unused, size_t count);
    return reinterpret_cast<Signature*>(entry_)(7, zeros(), 0, count) == 7;
  }

  void patch() const {
    Hook hook{.kind = HookKind::kPrecede,
              .target = {entry_},
              .handler = reinterpret_cast<void*>(+[] { ++diverted; })};
    install({&hook, 1});
    EXPECT_EQ(hook.refusal, "");
  }

  uintptr_t readingInstruction() const { return reinterpret_cast<uintptr_t>(entry_) + 3; }
  bool isBeingPatched() const {
    return *static_cast<const volatile uint8_t*>(entry_ + 1) != 0x89 && !isPatched();
  }
  bool isPatched() const { return isDiverted(entry_); }

  static void* zeros() {
    static void* const kZeros =
        mmap(nullptr, kEndless, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return kZeros;
  }

  static inline std::atomic<int> diverted = 0;

 private:
  uint8_t* entry_;
};

void runFor(Nanoseconds duration) {
  const Nanoseconds end = readClock(CLOCK_THREAD_CPUTIME_ID) + duration;
  while (readClock(CLOCK_THREAD_CPUTIME_ID) < end) {
  }
}

// The C library would leave its own signals out.
void blockSignalsInTheKernel() {
  const uint64_t all = UINT64_MAX;
  ASSERT_EQ(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, nullptr, sizeof all), 0);
}

std::atomic<uintptr_t> faultedAt = 0;
std::atomic<bool> mayReturn = true;
std::atomic<bool> sleepsInHandler = false;

// The reading ends when the handler returns.
void forbidReading(int flags = 0) {
  struct sigaction action {};
  sigfillset(&action.sa_mask);
  action.sa_flags = SA_SIGINFO | SA_RESETHAND | flags;
  action.sa_sigaction = [](int, siginfo_t*, void* interrupted) {
    auto& context = *static_cast<ucontext_t*>(interrupted);
    context.uc_mcontext.gregs[REG_RCX] = 0;
    faultedAt = arch::programCounter(context);
    while (!mayReturn) {
      if (sleepsInHandler) std::this_thread::sleep_for(100ms);
    }
  };
  ASSERT_EQ(sigaction(SIGSEGV, &action, nullptr), 0);
  ASSERT_EQ(mprotect(Reader::zeros(), kEndless, PROT_NONE), 0);
}

TEST(AnyDriver, AThreadThatBlocksSignalsIsMovedOutOfThePatch) {
  const Reader reader;
  std::thread thread([&] {
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, SIGSEGV);
    pthread_sigmask(SIG_SETMASK, &others, nullptr);
    EXPECT_TRUE(reader.read(kEndless));
  });
  clockid_t clock = 0;
  ASSERT_EQ(pthread_getcpuclockid(thread.native_handle(), &clock), 0);
  while (readClock(clock) < 30 * kMillisecond) std::this_thread::sleep_for(1ms);
  reader.patch();
  forbidReading();
  thread.join();
  // It began before the patch, and ended in the copy.
  EXPECT_EQ(Reader::diverted, 0);
  EXPECT_NE(faultedAt, 0);
  EXPECT_NE(faultedAt, reader.readingInstruction());
  EXPECT_FALSE(diagnosticAt(0));
}

TEST(AnyDriver, PatchingTakesNoSignalFromTheProgramOrTheCLibrary) {
  std::atomic<bool> stop = false;
  std::thread thread([&] {
    while (!stop) {
    }
  });
  Reader().patch();
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) {
    struct sigaction action {};
    EXPECT_TRUE(sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) << signal;
  }
  // It returns once every thread has run the C library's handler of the signal that we share.
  EXPECT_EQ(setegid(getegid()), 0);
  stop = true;
  thread.join();
}

void patchUnderAHandler(bool sleeps, int flags) {
  const Reader reader;
  mayReturn = false;
  sleepsInHandler = sleeps;
  forbidReading(flags);
  std::thread thread([&] {
    static std::array<std::byte, 1U << 17U> memory;
    const stack_t otherStack{memory.data(), 0, memory.size()};
    ASSERT_EQ(sigaltstack(&otherStack, nullptr), 0);
    EXPECT_TRUE(reader.read(1));
  });
  while (faultedAt == 0) std::this_thread::yield();
  std::this_thread::sleep_for(10ms);
  reader.patch();
  mayReturn = true;
  thread.join();
  EXPECT_EQ(faultedAt, reader.readingInstruction());
  EXPECT_EQ(Reader::diverted, 0);
}

TEST(AnyDriver, ARunningHandlerReturnsIntoTheCopy) { patchUnderAHandler(false, 0); }

TEST(Patch, AHandlerOnAnotherStackReturnsIntoTheCopy) { patchUnderAHandler(false, SA_ONSTACK); }

TEST(Patch, ASleepingHandlerReturnsIntoTheCopy) {
  if (access("/proc/thread-self/syscall", R_OK) != 0) GTEST_SKIP() << "stacks cannot be found";
  patchUnderAHandler(true, 0);
}

// `act` runs on a thread that was asleep when the patch began. Returns whether the patch was still
// under way by then.
bool wakeDuringPatch(const Reader& reader, const std::function<void()>& act) {
  std::binary_semaphore alarm(0);
  bool wasInTime = false;
  std::thread sleeper([&] {
    alarm.acquire();
    wasInTime = reader.isBeingPatched();
    act();
  });
  std::atomic<bool> isDeaf = false;
  // The patch waits until this one has run for some time.
  std::thread waker([&] {
    blockSignalsInTheKernel();
    isDeaf = true;
    while (!reader.isBeingPatched() && !reader.isPatched()) {
    }
    runFor(5 * kMillisecond);
    alarm.release();
    while (!reader.isPatched()) {
    }
  });
  while (!isDeaf) std::this_thread::yield();
  std::this_thread::sleep_for(5ms);
  reader.patch();
  waker.join();
  sleeper.join();
  return wasInTime;
}

// On a loaded machine the thread may wake too late.
void repeatUntilInTime(const std::function<bool(const Reader&)>& attempt) {
  size_t inTime = 0;
  for (size_t index = 0; index < kReaders && inTime < 3; ++index) inTime += attempt(Reader(index));
  EXPECT_EQ(inTime, 3);
}

TEST(AnyDriver, AThreadThatWakesDuringThePatchWaitsForTheJump) {
  repeatUntilInTime([](const Reader& reader) {
    const bool wasInTime = wakeDuringPatch(reader, [&] { EXPECT_TRUE(reader.read(64 << 20)); });
    EXPECT_EQ(Reader::diverted, 1);
    return wasInTime;
  });
  EXPECT_FALSE(diagnosticAt(0));
}

TEST(Patch, AChildThatIsForkedDuringThePatchHasTheJump) {
  repeatUntilInTime([](const Reader& reader) {
    bool forkedInTime = false;
    wakeDuringPatch(reader, [&] {
      const pid_t child = fork();
      if (child == 0) {
        alarm(5);
        _exit(reader.read(1) && Reader::diverted == 1 ? 0 : 1);
      }
      forkedInTime = reader.isBeingPatched();
      int status = -1;
      while (waitpid(child, &status, 0) != child) {
      }
      EXPECT_EQ(status, 0);
    });
    return forkedInTime;
  });
}

// The thread is nearly always inside, and leaves within a millisecond or two.
void patchWhileAThreadReads(void (*prepareThread)(), size_t rounds) {
  size_t crossings = 0;
  for (size_t index = 0; index < rounds; ++index) {
    const Reader reader(index);
    std::atomic<int> calls = 0;
    std::thread thread([&] {
      prepareThread();
      for (; Reader::diverted == 0; ++calls) {
        const bool wasUntouched = !reader.isBeingPatched() && !reader.isPatched();
        EXPECT_TRUE(reader.read(1U << 20U));
        if (wasUntouched && reader.isBeingPatched()) ++crossings;
      }
    });
    while (calls < 2) std::this_thread::sleep_for(1ms);
    reader.patch();
    thread.join();
  }
  EXPECT_NE(crossings, 0) << "no call began before the patch and ended during it";
}

TEST(AnyDriver, AThreadThatTakesNoSignalAtAllLeavesBeforeTheJumpIsWritten) {
  patchWhileAThreadReads(blockSignalsInTheKernel, 3);
  EXPECT_FALSE(diagnosticAt(0));
}

TEST(Patch, WithoutProcThreadsGetTimeToLeaveAndThereIsADiagnostic) {
  const rlimit noFiles{0, 0};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &noFiles), 0);
  patchWhileAThreadReads([] {}, 3);
  ASSERT_TRUE(diagnosticAt(0));
  EXPECT_NE(std::string(diagnosticAt(0)->message).find("/proc cannot"), std::string::npos);
}

}  // namespace
}  // namespace tracecup::patch
#endif
