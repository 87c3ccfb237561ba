// On tracecup the recorder is a client of its own, so the program can use CUPTI as well. On
// NVIDIA's library, where these functions are missing, it is the one client there is.
#pragma once

#include <tracecup/tracecup.h>

#pragma weak tracecupCreateClient
#pragma weak tracecupSetCurrentClient
#pragma weak tracecupEnableNvtxPayloads
#pragma weak tracecupGetDiagnostic
#pragma weak tracecupGetDiagnosticId

namespace tracecup::recorder {

// Makes the recorder the calling thread's CUPTI client until the end of the scope.
class AsOwnClient {
 public:
  AsOwnClient() {
    if (tracecupSetCurrentClient != nullptr) tracecupSetCurrentClient(client(), &previous_);
  }
  ~AsOwnClient() {
    if (tracecupSetCurrentClient != nullptr) tracecupSetCurrentClient(previous_, nullptr);
  }
  AsOwnClient(const AsOwnClient&) = delete;
  AsOwnClient& operator=(const AsOwnClient&) = delete;

 private:
  static TracecupClient client() {
    static const TracecupClient kClient = [] {
      TracecupClient created = TRACECUP_CLASSIC_CLIENT;
      tracecupCreateClient(&created);
      return created;
    }();
    return kClient;
  }

  TracecupClient previous_ = TRACECUP_CLASSIC_CLIENT;
};

}  // namespace tracecup::recorder
