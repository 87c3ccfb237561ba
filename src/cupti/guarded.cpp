#include "cupti/guarded.h"

#include <utility>

namespace tracecup::cupti {
namespace {

constinit thread_local CUptiResult lastError = CUPTI_SUCCESS;

}  // namespace

CUptiResult remembered(CUptiResult result) {
  if (result != CUPTI_SUCCESS) lastError = result;
  return result;
}

CUptiResult takeLastError() { return std::exchange(lastError, CUPTI_SUCCESS); }

}  // namespace tracecup::cupti
