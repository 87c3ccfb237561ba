#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "trace/chunk_decoder.h"
#include "trace/format.h"
#include "trace/owned_event.h"
#include "trace/writer.h"

namespace tracecup::cli {

// Whether an event is kept however old it is, because later ones need it.
bool isContext(const trace::Event& event);

// Some chunks. They stay in memory for as long as this does.
struct Piece {
  static Piece of(std::string text);
  std::string_view text() const { return std::string_view(*bytes).substr(from, to - from); }

  std::shared_ptr<const std::string> bytes;
  size_t from = 0;
  size_t to = 0;
};

// The recent chunks of one watched process, and what its older ones said that still matters.
class History {
 public:
  // What a chunk has held.
  struct News {
    Piece chunk;
    bool answers = false;
    bool beginsCapture = false;
    bool completesCapture = false;
  };

  // The two spans are those of --history and --hang.
  History(trace::Process process, uint64_t span, uint64_t hang)
      : process_(std::move(process)), span_(span), hang_(hang) {}

  // `first` is the chunk's first event, and the decoder has the rest. Throws ReadError.
  News add(std::string_view chunk, const trace::Event& first, trace::ChunkDecoder& decoder);

  const trace::Process& process() const { return process_; }
  // Its latest report of progress.
  const std::vector<trace::OwnedEvent>& report() const { return report_; }
  std::optional<trace::Ending> ending() const { return ending_; }
  int signal() const { return signal_; }
  // Counts its submissions, finished work, marks and ranges.
  uint64_t activity() const { return activity_; }
  uint64_t lastHeard() const { return lastHeard_; }

  size_t bytes() const { return bytes_; }
  // When its oldest series was last added to. Nothing if that may not be dropped.
  std::optional<uint64_t> oldest() const;
  void dropOldest();

  Piece status() const;
  // What the chunks that come from now on refer to.
  Piece contextForCapture() const;
  std::vector<Piece> all() const;
  // A chunk with one event of this process.
  Piece chunkOf(const trace::Event& event) const;

  // How many connections the process has: it makes a new one if the program closes the old.
  int connections = 0;

 private:
  struct Series {
    std::shared_ptr<std::string> chunks = std::make_shared<std::string>();
    uint64_t lastAdded = 0;
    std::vector<trace::OwnedEvent> context;
  };

  void learn(const trace::Event& event, News& news);
  bool isStalled() const;
  trace::Writer writerWithContext(bool withDiagnostics) const;

  trace::Process process_;
  uint64_t span_;
  uint64_t hang_;
  std::deque<Series> series_;
  // What is older than this is left out.
  uint64_t horizon_ = 0;
  size_t bytes_ = sizeof(History);
  // Of the series that have been dropped, by what each event is about.
  std::map<std::string, trace::OwnedEvent> context_;
  // Their beginnings, by id.
  std::map<uint64_t, trace::OwnedEvent> openRanges_;
  std::vector<trace::OwnedEvent> report_;
  std::optional<trace::Ending> ending_;
  int signal_ = 0;
  uint64_t activity_ = 0;
  uint64_t lastHeard_ = 0;
};

}  // namespace tracecup::cli
