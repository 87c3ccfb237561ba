// Which of the things that cost something to follow are of interest to some client.
#pragma once

namespace tracecup::cuda {

// Call under the gates' lock. Returns whether handlers must run for the sake of callbacks.
bool followClients();

bool eventsAreWatched();
bool eventsAreTimed();
bool modulesAreWatched();
bool graphsAreWatched();

}  // namespace tracecup::cuda
