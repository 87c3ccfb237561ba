#pragma once

#include "trace/event.h"

namespace tracecup::trace {

// Fills in the fields that an event of release 0.1.0 lacks. That release kept a copy's direction,
// kinds of memory and lifecycle marks only in names, and had no ids for diagnostics. This is the
// only code that takes such a name apart. A field that the event has is left alone.
void migrateEvent(Event& event);

}  // namespace tracecup::trace
