#pragma once

#include <atomic>
#include <mutex>

#include "recorder/descriptor_identity.h"
#include "recorder/destination.h"
#include "watch/socket.h"

namespace tracecup::recorder {

// The connection of a watched process to the keeper of its history. Safe from any thread. It waits
// for the keeper only at the process's start and end.
class KeeperLink : public Destination {
 public:
  explicit KeeperLink(std::string socketName) : name_(std::move(socketName)) {}

  void prepare(trace::Writer& writer) override;
  void write(std::string_view chunks) override;
  void finishWriting() override;

  // Sends what is left over, and returns the commands that have come.
  std::string exchange();
  // Waits a moment for the keeper to answer a new connection.
  void awaitGreeting();
  // True if the next write would have to connect first.
  bool isBroken();
  bool hasBacklog();
  // The keeper has ended, and cannot come back.
  bool isGone() const { return isGone_; }
  // The keeper learns of a process's death when its last copy of the socket is closed.
  void closeInChild();

 private:
  bool isConnected();
  void sendBacklog();

  std::string name_;
  std::mutex mutex_;
  watch::Socket socket_;
  DescriptorIdentity identity_;
  std::string backlog_;
  // Chunks may have been lost with a connection.
  bool hasLostConnection_ = false;
  std::atomic<bool> isGone_ = false;
};

}  // namespace tracecup::recorder
