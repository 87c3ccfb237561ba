#include "records/entry_queue.h"

#include <cstring>

namespace tracecup::records {

bool EntryQueue::startBlock(size_t limit) {
  commit();
  if (waitingBytes() >= limit) {
    filling_.reset();
    return false;
  }
  if (filling_ != nullptr) return true;
  const std::lock_guard lock(mutex_);
  if (spare_.empty()) spare_.push_back(std::make_unique<Block>());
  filling_ = std::move(spare_.back());
  spare_.pop_back();
  return true;
}

void EntryQueue::commit() {
  if (filling_ == nullptr || filling_->used == 0) return;
  const std::lock_guard lock(mutex_);
  // A trickle of records must not take a block for each pass.
  if (!waiting_.empty() && waiting_.back()->used + filling_->used <= kBlockBytes) {
    Block& last = *waiting_.back();
    std::memcpy(&last.bytes[last.used], filling_->bytes.data(), filling_->used);
    last.used += filling_->used;
    filling_->used = 0;
    return;
  }
  waiting_.push_back(std::move(filling_));
  waitingBlocks_ = waiting_.size();
}

std::unique_ptr<EntryQueue::Block> EntryQueue::take() {
  const std::lock_guard lock(mutex_);
  if (waiting_.empty()) return nullptr;
  std::unique_ptr<Block> oldest = std::move(waiting_.front());
  waiting_.pop_front();
  waitingBlocks_ = waiting_.size();
  return oldest;
}

void EntryQueue::recycle(std::unique_ptr<Block> done) {
  done->used = 0;
  const std::lock_guard lock(mutex_);
  if (spare_.size() * kBlockBytes < 2 * kComfortableBytes) spare_.push_back(std::move(done));
}

}  // namespace tracecup::records
