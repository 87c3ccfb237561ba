// Calls that only query state. PyTorch makes several for each launch, and a program that polls
// makes millions, so they are counted and not listed.
#pragma once

#include <cupti.h>

#include <map>

#include "trace/writer.h"

namespace tracecup::recorder {

// Takes any version of a function.
bool onlyQueriesState(std::string_view function);

class CountedCalls {
 public:
  // For a function of that kind, whose name lasts. False if the call is worth listing all the same,
  // because it failed or was slow.
  bool count(std::string_view function, const CUpti_ActivityAPI& call);
  // Writes what has been counted since the last time.
  void writeTo(trace::Writer& writer);

 private:
  struct Count {
    uint64_t calls = 0;
    uint64_t time = 0;
    uint64_t latest = 0;
  };

  std::map<std::string_view, Count> counts_;
};

}  // namespace tracecup::recorder
