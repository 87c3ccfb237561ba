#include "recorder/trace_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>
#include <utility>

#include "trace/diagnostics.h"
#include "trace/output/file.h"
#include "trace/output/status_file.h"

namespace tracecup::recorder {

TraceFile::TraceFile(trace::RunSettings run)
    : run_(std::move(run)), name_(trace::expandPattern(run_.patternOfThisProcess())) {}

// If the name is taken, a number is added to it. It is too late to refuse: the program is running.
void TraceFile::prepare(trace::Writer& writer) {
  if (!path_.empty()) return;
  std::string path = name_.path;
  for (int number = 2; !trace::claimFile(path, run_); ++number)
    path = trace::alternativeName(name_.path, number);
  path_ = path;
  closeSpare();
  // It must not take the place of a standard stream that the program has closed.
  const int opened = open(path_.c_str(), O_RDWR | O_APPEND | O_CLOEXEC);
  spare_ = DescriptorIdentity(fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (opened >= 0) close(opened);
  trace::StatusFile(run_.statusFile).append(trace::StatusFile::Entry::kTracePath, path_);

  const auto note = [&](std::string_view id, const std::string& message) {
    writer.add(trace::diagnosticEvent(trace::DiagnosticLevel::kNote, id, message, trace::now()));
  };
  for (const std::string& variable : name_.unsetVariables) {
    note(trace::diagnostic_id::kUnsetVariable,
         variable + " is not set, so a file's name has \"unset\" for it");
  }
  if (path_ == name_.path) return;
  note(trace::diagnostic_id::kFileExists,
       name_.path + " exists, so " + path_ + " was written; " +
           (run_.replacesFiles ? "another run is using it" : "add --force to replace files"));
}

void TraceFile::closeSpare() {
  if (spare_.holds()) close(spare_.descriptor());
  spare_ = {};
}

bool TraceFile::append(std::string_view chunks) const try {
  return trace::appendChunks(path_, run_.id, chunks);
} catch (const std::system_error& error) {
  const int cause = error.code().value();
  if ((cause != EMFILE && cause != ENFILE && cause != EACCES) || !spare_.holds()) throw;
  return trace::appendChunks(path_, run_.id, chunks, spare_.descriptor());
}

void TraceFile::write(std::string_view chunks) {
  if (append(chunks)) return;
  run_.replacesFiles = false;
  throw std::runtime_error(std::exchange(path_, {}) + " has been replaced during the run");
}

}  // namespace tracecup::recorder
