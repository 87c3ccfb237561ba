#include "sources/stacks/source.h"

#include <sys/prctl.h>

#include "base/per_thread.h"
#include "client/client.h"
#include "dispatch/call_stacks.h"
#include "records/open_ranges.h"
#include "sources/stacks/native_reader.h"
#include "sources/stacks/sampler.h"
#include "sources/stacks/threads.h"

namespace tracecup::stacks {
namespace {

// The flags of the clients that want the program's own frames.
constinit std::atomic<unsigned> wanted = 0;

struct Backward {
  // 0 if several threads are in backward() from different places, since work cannot be told apart.
  std::atomic<StackId> call = 0;
};

bool isAutogradThread() {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  return std::string_view(name.data()).starts_with("pt_autograd");
}

class ThreadStacks {
 public:
  StackId read() {
    const StackId stack = wanted != 0 ? readCode() : 0;
    const auto [library, function] = records::LibraryCall::ofThisThread();
    if (function == nullptr) return stack;
    const uint64_t key = mix(mix(stack, reinterpret_cast<uintptr_t>(library)),
                             reinterpret_cast<uintptr_t>(function));
    const StackId* known = inLibraries_.find(key);
    return known != nullptr
               ? *known
               : inLibraries_.add(key, push({stack, TRACECUP_FRAME_LIBRARY, function, library}));
  }

  // A pass inside another, as for a checkpoint, belongs to the outer one.
  void noteBackward() {
    const StackId own = runsBackward_ ? 0 : readPython(0);
    if (own == 0) return;
    bool isAlone = true;
    forEachPythonThread([&](PythonThread& thread, const auto& readStack) {
      if (&thread == &*listed_) {
        thread.backwardCall = own;
      } else if (thread.backwardCall != 0 && thread.backwardCall != own) {
        if (!isWithin(readStack(), thread.backwardCall)) thread.backwardCall = 0;
        isAlone &= thread.backwardCall == 0;
      }
      perProcess<Backward>().call = isAlone ? own : 0;
    });
  }

 private:
  static bool isWithin(StackId stack, StackId outer) {
    while (stack != 0 && stack != outer) stack = frameOf(stack)->caller;
    return stack != 0;
  }

  StackId readCode() {
    const StackId stack = readPython(runsBackward_ ? perProcess<Backward>().call.load() : 0);
    return stack == 0 || (wanted & TRACECUP_STACKS_NATIVE) != 0 ? native_.read(stack) : stack;
  }

  StackId readPython(StackId base) {
    const python::Interpreter* python = python::interpreter();
    const auto state =
        python != nullptr ? reinterpret_cast<python::Address>(python->stateOfThisThread()) : 0;
    if (state == 0) return base;
    if (!runsBackward_) {
      if (!listed_) listed_.emplace();
      if (listed_->state != state) listed_->state = state;
      startSampler();
    }
    return python_.read(*python, state, base);
  }

  const bool runsBackward_ = isAutogradThread();
  std::optional<PythonThread> listed_;
  python::OwnReader python_;
  NativeReader native_;
  Memo<StackId> inLibraries_;
};

StackId readOwnStack() { return PerThread<ThreadStacks>::get().read(); }

bool followClients() {
  unsigned all = 0;
  unsigned withCode = 0;
  ClientSet ofCalls;
  Nanoseconds period = 0;
  for (const client::Client& each : client::Client::all()) {
    all |= each.activity.stacks;
    if ((each.activity.stacks & TRACECUP_STACKS_ONLY_LIBRARIES) == 0)
      withCode |= each.activity.stacks;
    if ((each.activity.stacks & TRACECUP_STACKS_OF_CALLS) != 0) ofCalls.insert(each.slot());
    if (const Nanoseconds own = each.activity.samplePeriod; own != 0)
      period = period != 0 ? std::min(period, own) : own;
  }
  wanted = withCode;
  setSamplePeriod(period);
  return dispatch::setStackReader(readOwnStack, ofCalls, (all & TRACECUP_STACKS_OF_NODES) != 0);
}

}  // namespace

const dispatch::Source& source() {
  static constexpr dispatch::Source kSource{followClients, [] {}};
  return kSource;
}

void noteBackwardCall() noexcept try {
  if (wanted != 0) PerThread<ThreadStacks>::get().noteBackward();
} catch (const std::bad_alloc&) {
  perProcess<Backward>().call = 0;
}

}  // namespace tracecup::stacks
