// Graphs on a GPU that is never idle, or whose memory is nearly full.
#include <chrono>

#include "programs/graphs/chain.h"

namespace tracecup::graphs {
namespace {

constexpr size_t kMiB = size_t{1} << 20U;
constexpr uint32_t kResidentTag = 2;

Executable uploadedChain(int nodes, bool allocates = false) {
  Chain chain;
  void* memory = allocates ? chain.allocate(1024) : nullptr;
  for (int i = 0; i < nodes; ++i) chain.kernel({1, 2});
  if (allocates) chain.free(memory);
  Executable executable = finish(chain);
  check(cudaGraphUpload(executable.get(), gpu().stream));
  check(cudaDeviceSynchronize());
  return executable;
}

void startResidentKernel() {
  Gate* gate = gpu().gate;
  gate->isReached = 0;
  gate->isOpen = 0;
  Call({.tag = kResidentTag, .gate = gate}).launch(gpu().side);
  const auto due = std::chrono::steady_clock::now() + std::chrono::nanoseconds(kPatience);
  while (gate->isReached == 0)
    if (std::chrono::steady_clock::now() > due) throw std::runtime_error("it never started");
}

// The resident kernel is let go only when the graph is done, so whatever waits for it times it out.
void besideResident(Session& session, const Executable& executable, bool startsWhileIdle) {
  if (startsWhileIdle) session.start();
  session.observe("beside", [&] {
    startResidentKernel();
    session.start();
    launch(executable.get());
    check(cudaStreamSynchronize(gpu().stream));
    gpu().gate->isOpen = 1;
  });
  session.measure("after", executable.get());
}

size_t freeMemory() {
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  return free;
}

class Server {
 public:
  Server() {
    for (Executable& each : executables_) each = uploadedChain(500);
  }

  void serve(Session& session, const std::string& label) const {
    session.start();
    session.observe(label, [&] {
      for (const Executable& each : executables_) launchAndWait(each.get());
    });
  }

 private:
  std::vector<Executable> executables_{100};
};

void* tryAllocating(size_t bytes) {
  void* memory = nullptr;
  note("MiB free", std::to_string(freeMemory() / kMiB));
  note("MiB wanted", std::to_string(bytes / kMiB));
  note("allocation", cudaMalloc(&memory, bytes));
  return memory;
}

// There is little room for instrumented copies, and the program wants half of that.
void fullBefore(Session& session) {
  const Server server;
  void* pool = nullptr;
  check(cudaMalloc(&pool, freeMemory() - 128 * kMiB));
  server.serve(session, "before");
  void* more = tryAllocating(64 * kMiB);
  server.serve(session, "after");
  for (void* memory : {pool, more}) check(cudaFree(memory));
}

// The instrumented copies are built first, and the program then wants their memory. The driver
// keeps about 60 MiB of it for good.
void fullAfter(Session& session) {
  const Server server;
  const size_t wanted = freeMemory() - 96 * kMiB;
  server.serve(session, "before");
  void* pool = tryAllocating(wanted);
  server.serve(session, "after");
  check(cudaFree(pool));
}

}  // namespace

void addPressures(Situations& situations) {
  for (const int nodes : {100, 5000}) {
    for (const bool allocates : {false, true}) {
      const std::string name = "resident/" + std::to_string(nodes);
      situations[name + (allocates ? "/memory" : "/plain")] = [=](Session& session) {
        besideResident(session, uploadedChain(nodes, allocates), true);
      };
    }
  }
  situations["never_idle"] = [](Session& session) {
    besideResident(session, uploadedChain(5000), false);
  };
  situations["full_before"] = fullBefore;
  situations["full_after"] = fullAfter;
}

}  // namespace tracecup::graphs
