#pragma once

#include "recorder/descriptor_identity.h"
#include "recorder/destination.h"
#include "trace/output/file_name.h"
#include "trace/output/run_settings.h"

namespace tracecup::recorder {

// The file of this process, which it may share with others of its run.
class TraceFile : public Destination {
 public:
  // Reads the file's name and the rank from the environment as it is now.
  explicit TraceFile(trace::RunSettings run);

  ~TraceFile() override { closeSpare(); }
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;

  void prepare(trace::Writer& writer) override;
  void write(std::string_view chunks) override;

  void closeSpare();

 private:
  bool append(std::string_view chunks) const;

  trace::RunSettings run_;
  trace::FileName name_;
  // Empty until it has been claimed.
  std::string path_;
  // For when the program has used up its descriptors, or given up its rights.
  DescriptorIdentity spare_;
};

}  // namespace tracecup::recorder
