// What all clients together want, in the form that the hot paths read.
#pragma once

#include <cupti.h>
#include <atomic>
#include <initializer_list>

#include "records/client_slot.h"

namespace tracecup::dispatch {

// Call after any change to what a client has enabled.
void updateGates();

// The flags that a patched function tests before it runs on untraced. The second is for the
// driver's functions that have no handler, and the third for tables::kGetters.
const std::atomic<bool>& gateOfAnyCall();
const std::atomic<bool>& gateOfPlainDriverCalls();
const std::atomic<bool>& gateOfGetters();

// Whether a driver call that a runtime call makes matters even if it has no handler.
bool nestedCallsAreWatched();

ClientSet clientsWithApiCallbacks();
ClientSet clientsWithRecords();
ClientSet subscribersTo(std::initializer_list<CUpti_CallbackDomain> domains);

// Whether some client has enabled the kind, in some context.
bool isEnabled(CUpti_ActivityKind kind);
// Also true if a kind is enabled that brings this one's records, as records::Choice has it.
bool isWanted(CUpti_ActivityKind kind);

// Until the driver has been seen up, every observed call looks for that. The return of cuInit is
// not enough, since the library may have been loaded inside it.
bool awaitsDriverStart();
// True for the first caller.
bool noteDriverIsUp();

}  // namespace tracecup::dispatch
