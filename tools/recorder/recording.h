#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "recorder/translator.h"
#include "trace/writer.h"

namespace tracecup::recorder {

// One process's part of the trace. A process that never uses CUDA writes nothing and starts no
// thread.
class Recording {
 public:
  explicit Recording(std::string path) : path_(std::move(path)) {}

  // Call when the first record is on its way. Later calls do nothing.
  void begin();
  void addBuffer(uint8_t* buffer, size_t validSize);
  // Writes the last records and the diagnostics.
  void end();

 private:
  void flushPeriodically();
  void addDiagnostic(const char* message, bool isError, uint64_t count);
  void addMark(std::string_view name);
  void writeChunk();

  const std::string path_;
  std::mutex mutex_;
  trace::Writer writer_;
  Translator translator_{writer_};
  bool begun_ = false;
  bool ending_ = false;
  uint64_t lostChunks_ = 0;
  std::condition_variable endingChanged_;
  std::thread flusher_;
};

}  // namespace tracecup::recorder
