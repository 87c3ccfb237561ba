#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include "trace/event.h"

namespace tracecup::trace {

class ReadError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Visits every event in file order. An event's strings are valid only during the visit. Throws
// ReadError at the first damage, after visiting all that precedes it.
void readTrace(const std::string& path,
               const std::function<void(uint32_t processId, const Event&)>& visit);

}  // namespace tracecup::trace
