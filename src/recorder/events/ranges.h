#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "trace/writer.h"

namespace tracecup::recorder {

// An NVTX range or mark.
struct Range {
  std::string name;
  std::string domain;
  uint64_t start = 0;
  uint32_t thread = 0;
  bool isStartEnd = false;
  std::optional<trace::Payload> payload;
  std::optional<uint32_t> color;
  uint32_t category = 0;
  // Its structured payloads, as a JSON object with a member on each line.
  std::string data;
};

// Joins the beginning, the attributes and the end of each range, which come as separate records.
class Ranges {
 public:
  explicit Ranges(trace::Writer& writer) : writer_(writer) {}

  // Notes that a range is of the start/end style, which its records do not say. The id is kept
  // until those records come. This is the only function that any thread may call.
  void noteStartEnd(uint32_t id);

  void mark(uint32_t id, Range mark);
  void begin(uint32_t id, Range range);
  // An open range or the last mark, so that its attributes can be filled in. Null if it is unknown.
  Range* find(uint32_t id);
  // Adds the members of such an object. They replace any of the same name.
  void addData(uint32_t id, std::string_view json);
  void end(uint32_t id, uint64_t time, uint32_t thread);

  // Of one that is not recorded.
  void forget(uint32_t id);
  // Writes the beginning of each range that has stayed open since the previous call.
  void writeLasting();
  // The same for every open range.
  void writeOpen();
  // Ends every open range, and marks it as unfinished.
  void endAll(uint64_t time);

 private:
  struct Open {
    Range range;
    // Whether its beginning is.
    bool isWritten = false;
  };

  // The end of a range whose beginning has not come yet.
  struct EarlyEnd {
    uint64_t time = 0;
    uint32_t thread = 0;
    bool hasLasted = false;
  };

  void writeMark();
  void writeBeginnings(const std::vector<uint32_t>& ids);
  void settleEarlyEnds();
  void learnStyle(uint32_t id, Range& range);
  trace::Event endOf(uint32_t id, Open& open, uint64_t time);

  trace::Writer& writer_;
  std::map<uint32_t, Open> open_;
  // The ranges that began since the last writeLasting, and in the time before that.
  std::vector<uint32_t> newest_;
  std::vector<uint32_t> lasting_;
  std::map<uint32_t, EarlyEnd> earlyEnds_;
  std::map<uint32_t, std::string> earlyData_;
  // A mark is held back, because its attributes, if it has any, are in the next record.
  std::optional<std::pair<uint32_t, Range>> lastMark_;
  std::mutex startEndMutex_;
  std::unordered_set<uint32_t> startEndIds_;
};

}  // namespace tracecup::recorder
