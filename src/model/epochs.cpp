#include "model/epochs.h"

#include <atomic>

namespace tracecup::model {
namespace {

constinit std::atomic<uint64_t> epochOfHandles = 1;
constinit std::atomic<uint64_t> epochOfStreams = 0;
constinit std::atomic<uint64_t> epochOfAttributes = 1;

}  // namespace

uint64_t handleEpoch() { return epochOfHandles; }

uint64_t streamEpoch() { return epochOfStreams; }

uint64_t attributeEpoch() { return epochOfAttributes; }

void noteContextCreatedOrDestroyed() { ++epochOfHandles; }

void noteAttributesMayHaveChanged() { ++epochOfAttributes; }

Destruction::Destruction(Of what) : what_(what) { advanceEpoch(); }

Destruction::~Destruction() { advanceEpoch(); }

void Destruction::advanceEpoch() const {
  ++(what_ == Of::kModule ? epochOfHandles : epochOfStreams);
}

}  // namespace tracecup::model
