// The program's executable graphs, by handle.
#pragma once

#include <memory>
#include <string>

#include "intercept/executable.h"

namespace tracecup::intercept {

// For one that has just been instantiated.
std::shared_ptr<Executable> learnExecutable(CUgraphExec handle, CUgraph source,
                                            unsigned long long flags);
// Learns one that is older than the library on first sight.
std::shared_ptr<Executable> executableOf(CUgraphExec handle);
void forgetExecutable(CUgraphExec handle);

// True if there were any.
bool dropAllTwins();
void dropTwinsIn(const model::Context& context);
void releaseFromExecutables(model::ModuleHandle module);
void stopFollowingExecutables(const std::string& cause);

}  // namespace tracecup::intercept
