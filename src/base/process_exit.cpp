#include "base/process_exit.h"

#include <atomic>

namespace tracecup {
namespace {

constinit std::atomic<bool> isExiting = false;

}  // namespace

bool processIsExiting() { return isExiting; }

void noteProcessExit() { isExiting = true; }

}  // namespace tracecup
