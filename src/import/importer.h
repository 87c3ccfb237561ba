// Reads the traces of other tools as events, in bounded memory.
#pragma once

#include <string>
#include <vector>

#include "trace/merger.h"

namespace tracecup::importing {

struct Receiver {
  // Gives a process its id, and keeps it. Null if an earlier file has had it.
  std::function<const trace::Process*(trace::Process)> admit;
  trace::EventVisitor visit;
  // Takes the number of the file's bytes that have been read.
  std::function<void(uint64_t)> showProgress;
};

// Returns the damage that it could read past or up to. Throws trace::ReadError for any other.
using Importer = std::vector<trace::ReadProblem> (*)(const std::string& path, const Receiver&);

// By how the file begins. Null for tracecup's own format, and for what is not known. Throws
// trace::ReadError, with the remedy, for a kind of file that people are likely to bring by mistake.
Importer importerFor(const std::string& path);

std::vector<trace::ReadProblem> readPytorchJson(const std::string& path, const Receiver& receiver);
std::vector<trace::ReadProblem> readNsysSqlite(const std::string& path, const Receiver& receiver);

}  // namespace tracecup::importing
