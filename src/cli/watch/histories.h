#pragma once

#include <list>

#include "cli/watch/history.h"

namespace tracecup::cli {

// The histories of all processes under one `tracecup watch`, in bounded memory.
class Histories {
 public:
  Histories(uint64_t span, uint64_t hang) : span_(span), hang_(hang) {}

  // It stays valid while it has connections.
  History& of(const trace::Process& process);
  // Drops the oldest chunks while there are too many, and the processes that ended long ago.
  void trim();

  bool areKept() const { return span_ != 0; }
  uint64_t hang() const { return hang_; }
  const std::list<History>& all() const { return histories_; }

 private:
  uint64_t span_;
  uint64_t hang_;
  std::list<History> histories_;
};

}  // namespace tracecup::cli
