#pragma once

#include <deque>

#include "cli/watch/histories.h"
#include "watch/socket.h"

namespace tracecup::cli {

// One of the keeper's connections, to a recorder, a caller or the tool. It never waits.
class Connection {
 public:
  explicit Connection(watch::Socket socket) : socket_(std::move(socket)) {}
  ~Connection() { close(); }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  bool isOpen() const { return static_cast<bool>(socket_); }
  int descriptor() const { return socket_.descriptor(); }
  bool hasOutput() const { return !outbox_.empty(); }
  // Nothing until it has said.
  std::optional<watch::Request> request() const { return request_; }
  bool is(watch::Request::Kind kind) const {
    return isOpen() && request_ && request_->kind == kind;
  }
  uint64_t age() const { return trace::now() - opened_; }

  void receive();
  // What has come after the request.
  std::string_view input() const { return std::string_view(inbox_).substr(taken_); }
  // For a recorder. Nothing if no more whole chunks have come.
  std::optional<History::News> takeChunk(Histories& histories);
  // Null until its first chunk.
  const History* history() const { return history_; }

  void send(Piece piece);
  void send(watch::Command command) { send(Piece::of({static_cast<char>(command)})); }
  size_t unsentBytes() const { return unsent_; }
  // Ends the answer. The connection is closed once that has been sent.
  void finish();
  bool isFinished() const { return finished_ != 0; }
  // Sends what it can, and closes the connection if it is done or the other side has stopped.
  void advance();
  void close();

  // For a recorder: when each report that it owes was asked for, and its part in the capture.
  enum class Capture : uint8_t { kNone, kAsked, kForwarded };
  std::deque<uint64_t> owedReports;
  bool isGreeted = false;
  Capture capture = Capture::kNone;
  // For a caller: when the recorders were asked to report for it.
  uint64_t reportsAsked = 0;

 private:
  watch::Socket socket_;
  uint64_t opened_ = trace::now();
  uint64_t finished_ = 0;
  bool isAtEnd_ = false;
  std::optional<watch::Request> request_;
  std::string inbox_;
  size_t taken_ = 0;
  trace::ChunkDecoder decoder_;
  History* history_ = nullptr;
  std::deque<Piece> outbox_;
  size_t unsent_ = 0;
};

}  // namespace tracecup::cli
