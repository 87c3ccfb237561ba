// Descriptions of GPU work that has not finished, for a report of a hang or a fault.
#pragma once

#include <tracecup/tracecup.h>

#include <map>
#include <span>
#include <vector>

#include "records/gpu_work.h"

namespace tracecup::delivery {

struct Unfinished {
  records::GpuRecord record;
  // Its `record` is left null.
  TracecupUnfinishedWork facts;
};

// The first work of one stream, and what is queued behind that.
class UnfinishedStream {
 public:
  // It describes at most `depth` of what is queued. With 0, it does not look into graphs either.
  explicit UnfinishedStream(size_t depth) : depth_(depth) {}

  // In the order of submission. The stream's previous work was seen to end at `previousEnd`.
  void add(const records::GpuWork& work, Nanoseconds previousEnd = 0);
  void addUndescribed(size_t count) { behind_ += count; }
  void appendTo(std::vector<Unfinished>& all) const;

 private:
  void addFirst(const records::GpuWork& work, Nanoseconds previousEnd);
  void addNodes(const records::GpuWork& work, const TracecupUnfinishedWork& launch);
  void addQueued(const records::GpuRecord& record, const records::GpuWork& work);

  size_t depth_;
  // Several if they are a graph's nodes.
  std::vector<Unfinished> first_;
  std::vector<Unfinished> queued_;
  size_t behind_ = 0;
};

// By stream.
using UnfinishedStreams = std::map<uint32_t, UnfinishedStream>;

// Hold this across a launch that returns only when its kernel has ended, and so has no record yet.
class BlockingLaunch {
 public:
  static void appendAllTo(std::vector<Unfinished>& all);

  explicit BlockingLaunch(const records::GpuRecord& record);
  ~BlockingLaunch();
  BlockingLaunch(const BlockingLaunch&) = delete;
  BlockingLaunch& operator=(const BlockingLaunch&) = delete;

  void noteFailure(CUresult result) const;

 private:
  Unfinished describe() const;

  records::GpuRecord record_;
  records::OpenRanges ranges_ = records::OpenRanges::ofThisThread();
  Nanoseconds began_ = hostNow();
};

}  // namespace tracecup::delivery
