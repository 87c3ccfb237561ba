#include "dispatch/source.h"

#include <array>
#include <atomic>
#include <stdexcept>

namespace tracecup::dispatch {
namespace {

constinit std::array<std::atomic<const Source*>, 8> sources{};

}  // namespace

void addSource(const Source& source) {
  for (auto& entry : sources) {
    const Source* occupant = nullptr;
    if (entry.compare_exchange_strong(occupant, &source) || occupant == &source) return;
  }
  throw std::length_error("too many sources");
}

void forEachSource(const std::function<void(const Source&)>& visit) {
  for (const auto& entry : sources) {
    if (const Source* source = entry.load()) visit(*source);
  }
}

}  // namespace tracecup::dispatch
