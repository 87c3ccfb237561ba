// The moments at which records must be brought in: a flush, and the end of a context.
#pragma once

#include "model/context.h"
#include "records/client_slot.h"

namespace tracecup::delivery {

// Delivers every finished record and returns the client's buffers. A forced flush also delivers
// the records of unfinished work, without times.
void flush(ClientSlot client, bool forced);

// Delivers what the pollers have seen finish, and returns the buffers.
void flushQuietly(ClientSlot client);

// Collects the work of a context that is about to be destroyed. Work that is still running gets a
// moment to finish.
void awaitWorkOf(const model::Context& context);

// Hold this across a call that may destroy a context. It collects the context's finished work, and
// keeps our threads away from its events meanwhile.
class ContextTeardown {
 public:
  explicit ContextTeardown(const model::Context& context);
  ~ContextTeardown();
  ContextTeardown(const ContextTeardown&) = delete;
  ContextTeardown& operator=(const ContextTeardown&) = delete;

  void confirmDestroyed() { destroyed_ = true; }

 private:
  const model::Context& context_;
  bool destroyed_ = false;
};

}  // namespace tracecup::delivery
