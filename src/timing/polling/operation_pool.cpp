#include "timing/polling/operation_pool.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "driver/error.h"
#include "driver/scopes.h"

namespace tracecup::timing {

void Operation::release() {
  if (--holders == 0) pool->giveBack(this);
}

void OperationPool::takeInto(std::vector<Operation*>& stock, size_t count) {
  std::unique_lock lock(mutex_);
  if (spare_.empty()) deferred_.drain([&](Operation& each) { spare_.push_back(&each); });
  if (spare_.empty()) {
    lock.unlock();
    return createInto(stock, count);
  }
  const auto first = spare_.end() - static_cast<ptrdiff_t>(std::min(spare_.size(), count));
  stock.insert(stock.end(), first, spare_.end());
  spare_.erase(first, spare_.end());
}

void OperationPool::prime() {
  // About what a busy thread launches between two passes of the worker.
  constexpr size_t kFirstOperations = 512;
  std::vector<Operation*> first;
  if (created_ == 0) createInto(first, kFirstOperations);
  for (Operation* operation : first) giveBack(operation);
}

void OperationPool::giveBack(Operation* operation) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return deferred_.push(*operation);
  const auto keep = [&](Operation& each) { isAbandoned_ ? delete &each : spare_.push_back(&each); };
  keep(*operation);
  deferred_.drain(keep);
}

void OperationPool::abandon() {
  const std::lock_guard lock(mutex_);
  isAbandoned_ = true;
  deferred_.drain([](Operation& each) { delete &each; });
  for (const Operation* operation : spare_) delete operation;
  spare_ = std::vector<Operation*>();
}

void OperationPool::createInto(std::vector<Operation*>& stock, size_t count) try {
  if (created_ >= kMostOperations) {
    return warn(
        diagnostic::kNoTimes,
        formatted("more than {} GPU operations are unfinished in one context; later ones are "
                  "recorded without times until some finish",
                  kMostOperations));
  }
  const driver::InContext inContext(handle_);
  driver::check(inContext.status());
  stock.reserve(stock.size() + count);
  for (; count > 0 && created_ < kMostOperations; --count, ++created_) {
    auto operation = std::make_unique<Operation>();
    operation->pool = this;
    operation->context = &context_;
    // A timing event is work for the GPU, and holds up other streams. These are not.
    driver::check(driver::cuEventCreate(&operation->startEvent, CU_EVENT_DISABLE_TIMING));
    driver::check(driver::cuEventCreate(&operation->endEvent, CU_EVENT_DISABLE_TIMING));
    stock.push_back(operation.release());
  }
} catch (const driver::Error& error) {
  if (!stock.empty()) return;
  warn(diagnostic::kNoTimes,
       formatted("an event could not be created ({}); GPU work is recorded without times",
                 error.what()));
}

}  // namespace tracecup::timing
