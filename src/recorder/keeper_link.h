#pragma once

#include <sys/types.h>

#include <atomic>
#include <mutex>

#include "recorder/destination.h"
#include "watch/socket.h"

namespace tracecup::recorder {

// The connection of a watched process to the keeper of its history. Safe from any thread. Only
// finishWriting() ever waits for the keeper.
class KeeperLink : public Destination {
 public:
  explicit KeeperLink(std::string socketName) : name_(std::move(socketName)) {}

  void prepare(trace::Writer& writer) override;
  void write(std::string_view chunks) override;
  void finishWriting() override;

  // Sends what is left over, and returns the commands that have come.
  std::string exchange();
  // True if the next write would have to connect first.
  bool isBroken();
  bool hasBacklog();
  // The keeper has ended, and cannot come back.
  bool isGone() const { return isGone_; }
  // The keeper learns of a process's death when its last copy of the socket is closed.
  void closeInChild();

 private:
  // The program may close any descriptor, and reuse its number.
  bool isConnected();
  void sendBacklog();

  std::string name_;
  std::mutex mutex_;
  watch::Socket socket_;
  ino_t inode_ = 0;
  std::string backlog_;
  // Chunks may have been lost with a connection.
  bool hasLostConnection_ = false;
  std::atomic<bool> isGone_ = false;
};

}  // namespace tracecup::recorder
