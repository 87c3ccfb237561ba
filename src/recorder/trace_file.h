#pragma once

#include "recorder/destination.h"
#include "trace/output/file_name.h"
#include "trace/output/run_settings.h"

namespace tracecup::recorder {

// The file of this process, which it may share with others of its run.
class TraceFile : public Destination {
 public:
  // Reads the file's name and the rank from the environment as it is now.
  explicit TraceFile(trace::RunSettings run);

  void prepare(trace::Writer& writer) override;
  void write(std::string_view chunks) override;

 private:
  trace::RunSettings run_;
  trace::FileName name_;
  // Empty until it has been claimed.
  std::string path_;
};

}  // namespace tracecup::recorder
