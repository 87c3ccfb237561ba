#include "patch/install.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <list>
#include <map>
#include <system_error>
#include <vector>

#include "base/diagnostics.h"
#include "base/prefetch.h"
#include "base/scoped_value.h"
#include "base/text/format.h"
#include "patch/arch.h"
#include "patch/near_memory.h"
#include "patch/thread_pause.h"

namespace tracecup::patch {
namespace {

struct Jump {
  const uint8_t* function;
  uint8_t* from;
  const uint8_t* to;
  bool overwritesSeveral;
};

using Jumps = std::map<const uint8_t*, Jump>;

void writeAll(const Jumps& jumps) {
  for (const auto& [function, jump] : jumps) arch::divert(jump.from, jump.to);
}

constinit std::atomic<const Jumps*> barredJumps = nullptr;

// The child of a thread that forks just then would find the functions barred for ever.
void finishInChild() {
  if (const Jumps* jumps = barredJumps.exchange(nullptr)) writeAll(*jumps);
}

// False if another thread may have been among the instructions that were overwritten.
bool writeSafely(const Jumps& jumps, std::span<const arch::MovedInstruction> moved) {
  // Only a function that is not aligned has such a site.
  const bool anyStraddles = std::ranges::any_of(
      jumps, [](const auto& each) { return arch::straddlesCacheLines(each.second.from); });
  if (moved.empty() && !anyStraddles) {
    writeAll(jumps);
    return true;
  }
  [[maybe_unused]] static const int kRegistered = pthread_atfork(nullptr, nullptr, finishInChild);
  ThreadPause pause(moved);
  // Not even its barrier may be written while other threads run.
  if (anyStraddles) pause.clearMovedInstructions();
  barredJumps = &jumps;
  for (const auto& [function, jump] : jumps) {
    if (jump.overwritesSeveral || arch::straddlesCacheLines(jump.from)) arch::bar(jump.from);
  }
  const bool wasClear = pause.clearMovedInstructions();
  writeAll(jumps);
  barredJumps = nullptr;
  return wasClear;
}

// Makes the pages of some jumps writable. They stay executable, since other threads run on them.
class WritableCode {
 public:
  explicit WritableCode(std::span<const Jump> jumps) {
    for (const Jump& jump : jumps) {
      pages_.push_back(pageOf(jump.from));
      pages_.push_back(pageOf(jump.from + arch::kPatchSize - 1));
    }
    std::sort(pages_.begin(), pages_.end());
    pages_.erase(std::unique(pages_.begin(), pages_.end()), pages_.end());
    error_ = protect(PROT_READ | PROT_WRITE | PROT_EXEC);
    if (error_ != 0) return;
    // Take the copy-on-write faults now, to keep the pause of the other threads short.
    for (uint8_t* page : pages_) touch(page);
  }

  ~WritableCode() { protect(PROT_READ | PROT_EXEC); }

  WritableCode(const WritableCode&) = delete;
  WritableCode& operator=(const WritableCode&) = delete;

  int error() const { return error_; }

 private:
  // ThreadSanitizer takes code for read-only, and crashes on a write to it.
  [[gnu::no_sanitize("thread")]] static void touch(uint8_t* page) {
    __atomic_fetch_or(page, 0, __ATOMIC_SEQ_CST);
  }

  static size_t pageSize() { return static_cast<size_t>(getpagesize()); }
  static uint8_t* pageOf(uint8_t* address) {
    return address - reinterpret_cast<uintptr_t>(address) % pageSize();
  }

  // A call for each run of pages. Returns 0 or an errno.
  int protect(int access) const {
    int error = 0;
    for (size_t first = 0, end = 0; first < pages_.size(); first = end) {
      for (end = first + 1; end < pages_.size() && pages_[end] == pages_[end - 1] + pageSize();)
        ++end;
      if (mprotect(pages_[first], (end - first) * pageSize(), access) != 0) error = errno;
    }
    return error;
  }

  std::vector<uint8_t*> pages_;
  int error_ = 0;
};

// Jumps that are ready to be written, under one pause of the other threads.
class PendingJumps {
 public:
  // Returns 0 or an errno.
  int add(std::span<const Jump> jumps, std::span<const arch::MovedInstruction> moved) {
    if (const int error = pages_.emplace_back(jumps).error(); error != 0) return error;
    moved_.insert(moved_.end(), moved.begin(), moved.end());
    for (const Jump& jump : jumps) targets_[jump.function] = jump;
    return 0;
  }

  bool patchesAnyOf(std::span<const Hook> hooks) const {
    return std::any_of(hooks.begin(), hooks.end(),
                       [&](const Hook& hook) { return targets_.contains(hook.target.entry); });
  }

  void write() {
    const bool wasSafe = writeSafely(targets_, moved_);
    targets_.clear();
    moved_.clear();
    pages_.clear();
    if (wasSafe) return;
    warn(
        diagnostic::kPatchRace,
        "a thread may have been inside one of CUDA's entry points as they were patched (/proc "
        "cannot be read, or it takes no signal and does not run); preload tracecup to patch before "
        "threads start");
  }

 private:
  std::list<WritableCode> pages_;
  Jumps targets_;
  std::vector<arch::MovedInstruction> moved_;
};

constinit thread_local PendingJumps* sharedJumps = nullptr;

std::span<uint8_t> aligned(std::span<uint8_t> memory, size_t alignment) {
  return memory.subspan(-reinterpret_cast<uintptr_t>(memory.data()) % alignment);
}

void refuseAll(std::span<Hook> hooks, const std::string& reason) {
  for (Hook& hook : hooks) {
    hook.refusal = reason;
    if (hook.original != nullptr) *hook.original = hook.target.entry;
  }
}

}  // namespace

void Stubs::release() const {
  if (!memory.empty()) munmap(memory.data(), memory.size());
}

Stubs install(std::span<Hook> hooks) {
  if (hooks.empty()) return {};
  const size_t partSize = hooks.size() * arch::kStubSize;
  const Stubs stubs{mapNear(hooks[0].target.entry, 2 * partSize, arch::kReach)};
  if (stubs.memory.empty()) {
    refuseAll(hooks, "no address space is free near its code");
    return {};
  }

  PendingJumps ownJumps;
  PendingJumps& pending = sharedJumps != nullptr ? *sharedJumps : ownJumps;
  // A second hook on a function must find the first one's jump there.
  if (pending.patchesAnyOf(hooks)) pending.write();

  std::vector<Jump> jumps;
  std::vector<arch::MovedInstruction> moved;
  arch::StubMemory memory{stubs.memory.first(partSize), stubs.memory.subspan(partSize)};
  for (Hook& hook : hooks) {
    // A usual stub's parts then straddle no cache line.
    memory = {aligned(memory.toFunction, kCacheLine / 2), aligned(memory.toHandler, kCacheLine)};
    try {
      const arch::Stub stub = arch::writeStub(hook, memory);
      if (hook.original != nullptr) *hook.original = stub.original;
      jumps.push_back({hook.target.entry, stub.site, stub.entry, !stub.moved.empty()});
      moved.insert(moved.end(), stub.moved.begin(), stub.moved.end());
    } catch (const arch::Unrelocatable& refusal) {
      refuseAll({&hook, 1}, refusal.what());
    }
  }

  const bool isCode =
      mprotect(stubs.memory.data(), stubs.memory.size(), PROT_READ | PROT_EXEC) == 0;
  if (const int error = isCode ? pending.add(jumps, moved) : errno; error != 0) {
    refuseAll(hooks, formatted("code pages cannot be made writable ({}); allow writable and "
                               "executable memory in the process's security policy",
                               std::generic_category().message(error)));
    stubs.release();
    return {};
  }
  ownJumps.write();
  return stubs;
}

void installTogether(const std::function<void()>& installs) {
  PendingJumps jumps;
  try {
    const ScopedValue sharing(sharedJumps, &jumps);
    installs();
  } catch (const std::exception&) {
    jumps.write();
    throw;
  }
  jumps.write();
}

bool isDiverted(const uint8_t* entry) { return arch::startsWithJump(entry); }

}  // namespace tracecup::patch
