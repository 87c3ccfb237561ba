// Once the process is exiting, a client's buffer callbacks may use objects that are gone. So the
// worker stops before its next call into a client, and goes on only while that client flushes,
// which shows that it is still there.
#pragma once

#include "records/client_slot.h"

namespace tracecup::client {

class ExitBarrier {
 public:
  // Held by a flush, which may have to wait for the worker to finish with the client.
  class Flush {
   public:
    explicit Flush(ClientSlot client);
    ~Flush();
    Flush(const Flush&) = delete;
    Flush& operator=(const Flush&) = delete;

   private:
    ClientSlot client_;
  };

  // For whoever starts the worker: before it runs, and once it has ended or failed to start.
  static void noteWorkerStarts();
  static void noteWorkerEnded();
  // For the worker itself, when it begins.
  static void enrolThisThread();

  // Call before each call into a client. It holds only the worker, and only during exit.
  static void pass(ClientSlot client);

  // For the exiting thread. Returns once the worker has ended, or is held here.
  static void awaitWorker();
};

}  // namespace tracecup::client
