#include "demangle/demangle.h"

#include <pthread.h>

#include <csignal>

// Or the header declares basename, differently from glibc.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace tracecup {
namespace {

// The demangler keeps its tables on the stack, and recurses.
constexpr size_t kLongestOnAnyStack = 512;
constexpr size_t kLongestSymbol = 64U << 10U;
constexpr size_t kStackForEachCharacter = 2048;

struct Job {
  const std::string& symbol;
  std::string name;
};

void* run(void* argument) {
  Job& job = *static_cast<Job*>(argument);
  const auto append = [](const char* text, size_t size, void* name) {
    static_cast<std::string*>(name)->append(text, size);
  };
  if (cplus_demangle_v3_callback(job.symbol.c_str(), DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT, append,
                                 &job.name) == 0)
    job.name.clear();
  return nullptr;
}

void runOnLargeStack(Job& job) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, (job.symbol.size() + 4096) * kStackForEachCharacter);
  // It must take none of the program's signals.
  sigset_t all;
  sigset_t own;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &own);
  pthread_t thread{};
  const bool hasStarted = pthread_create(&thread, &attributes, run, &job) == 0;
  pthread_sigmask(SIG_SETMASK, &own, nullptr);
  if (hasStarted) pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace

std::string demangleAnyLength(const std::string& symbol) {
  if (!symbol.starts_with("_Z") || symbol.size() > kLongestSymbol) return symbol;
  Job job{symbol, {}};
  if (symbol.size() <= kLongestOnAnyStack) {
    run(&job);
  } else {
    runOnLargeStack(job);
  }
  return job.name.empty() ? symbol : job.name;
}

}  // namespace tracecup
