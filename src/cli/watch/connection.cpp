#include "cli/watch/connection.h"

#include <cstring>

namespace tracecup::cli {
namespace {

constexpr uint64_t kLongestWaitForRequest = 10 * trace::kSecond;
// Its answer keeps chunks in memory that the history has dropped.
constexpr uint64_t kLongestAnswer = 30 * trace::kSecond;

}  // namespace

void Connection::receive() {
  inbox_.erase(0, std::exchange(taken_, 0));
  // Twice, so that an end which follows the last bytes is seen with them.
  for (int turn = 0; turn < 2 && isOpen() && !isAtEnd_; ++turn) isAtEnd_ = !socket_.receive(inbox_);
  if (request_ || inbox_.size() < sizeof(watch::Request)) return;
  std::memcpy(&request_.emplace(), inbox_.data(), sizeof(watch::Request));
  taken_ = sizeof(watch::Request);
}

std::optional<History::News> Connection::takeChunk(Histories& histories) try {
  for (;;) {
    if (input().size() < trace::Frame::kSize) return std::nullopt;
    const std::optional<trace::Frame> frame = trace::Frame::parse(input());
    if (!frame || frame->size > trace::kLargestChunk) throw trace::ReadError("a chunk is expected");
    if (input().size() < trace::Frame::kSize + frame->size) return std::nullopt;
    const std::string_view chunk = input().substr(0, trace::Frame::kSize + frame->size);
    taken_ += chunk.size();
    decoder_.begin(frame->version, chunk.substr(trace::Frame::kSize));
    const trace::Event* first = decoder_.next();
    if (first == nullptr) continue;
    if (history_ == nullptr) {
      history_ = &histories.of(decoder_.packets().process());
      ++history_->connections;
    }
    return history_->add(chunk, *first, decoder_);
  }
} catch (const trace::ReadError&) {
  close();  // The recorder connects again, and says that records were lost.
  return std::nullopt;
}

void Connection::send(Piece piece) {
  unsent_ += piece.to - piece.from;
  if (!outbox_.empty() && outbox_.back().bytes == piece.bytes && outbox_.back().to == piece.from) {
    outbox_.back().to = piece.to;
  } else {
    outbox_.push_back(std::move(piece));
  }
}

void Connection::finish() {
  send(Piece::of(std::string(watch::kAnswerEnd)));
  finished_ = trace::now();
}

void Connection::advance() {
  for (; isOpen() && !outbox_.empty(); outbox_.pop_front()) {
    Piece& piece = outbox_.front();
    // If the other side has gone, what it has sent is still to be read.
    const size_t sent = socket_.send(piece.text()).value_or(piece.to - piece.from);
    piece.from += sent;
    unsent_ -= sent;
    if (piece.from != piece.to) break;
  }
  const bool isDone =
      isFinished() && (outbox_.empty() || trace::now() - finished_ > kLongestAnswer);
  if (isAtEnd_ || isDone || (!request_ && age() > kLongestWaitForRequest)) close();
}

void Connection::close() {
  socket_ = {};
  outbox_.clear();
  if (history_ != nullptr) --std::exchange(history_, nullptr)->connections;
}

}  // namespace tracecup::cli
