// The program's executable graphs, by handle.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "graph/executable.h"
#include "records/node_record.h"

namespace tracecup::cuda {

struct KnownExecutable {
  std::shared_ptr<graph::Executable> executable;
  // Only its launch's hooks use these, under its lock.
  records::NodeRecordCache records;
  // The context that it was last instantiated or launched in. Null if unknown.
  std::atomic<const model::Context*> context = nullptr;
  // When that was, or 0 once it has been prepared for a profile in case it is launched again.
  std::atomic<Nanoseconds> lastUse = 0;
};

// For one that has just been instantiated.
std::shared_ptr<KnownExecutable> learnExecutable(std::shared_ptr<graph::Executable> executable);
// Learns one that is older than the library on first sight.
std::shared_ptr<KnownExecutable> knownExecutable(CUgraphExec handle);
std::shared_ptr<graph::Executable> executableOf(CUgraphExec handle);
void forgetExecutable(CUgraphExec handle);
std::vector<std::shared_ptr<KnownExecutable>> allExecutables();

// In one context, or in all. True if there were any.
bool dropInstrumentedCopies(const model::Context* context = nullptr);
void releaseFromExecutables(model::ModuleHandle module);
void stopFollowingExecutables(const std::string& cause);

}  // namespace tracecup::cuda
