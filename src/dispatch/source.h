// How the dispatcher reaches the sources of records, none of which it knows by name.
#pragma once

#include <functional>

namespace tracecup::dispatch {

struct Source {
  // Runs under the gates' lock, once isWanted() tells what the clients now want. Returns whether
  // its handlers must run even if no client wants API callbacks or records.
  bool (*followClients)();
  // Runs when the driver has started, if the library was there before.
  void (*announceDriverStart)();
};

// `source` must last as long as the process. To add one again does nothing.
void addSource(const Source& source);

// Calls visit(source) for each.
void forEachSource(const std::function<void(const Source&)>& visit);

}  // namespace tracecup::dispatch
