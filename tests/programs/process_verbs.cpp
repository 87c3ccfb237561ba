#include "process_verbs.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

void sayHandled(int /*signal*/) {
  constexpr std::string_view kText = "handled\n";
  if (write(STDOUT_FILENO, kText.data(), kText.size()) < 0) std::abort();
}

void handle(int signal, int flags) {
  struct sigaction action {};
  action.sa_handler = sayHandled;
  action.sa_flags = flags;
  sigaction(signal, &action, nullptr);
}

void exitOn(int signal) {
  std::signal(signal, [](int /*signal*/) { _exit(0); });
}

// Another thread exits a moment after the signal has come.
void killBesideExit(int signal) {
  std::thread([] { usleep(200), _exit(0); }).detach();
  std::raise(signal);
}

void useTinyAlternateStack() {
  static std::array<char, 2048> memory;
  const stack_t stack{memory.data(), 0, memory.size()};
  sigaltstack(&stack, nullptr);
}

void useUpDescriptors() {
  const rlimit few{64, 64};
  setrlimit(RLIMIT_NOFILE, &few);
  while (dup(STDIN_FILENO) >= 0) {
  }
}

void printActions() {
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action {};
    const int result = sigaction(signal, nullptr, &action);
    const bool isSpecial = action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN;
    std::printf("%d: %d, %ld, %d, %x\n", signal, result,
                isSpecial ? reinterpret_cast<long>(action.sa_handler) : -1,
                static_cast<int>(action.sa_handler == sayHandled),
                action.sa_flags & (SA_SIGINFO | SA_RESETHAND | SA_ONSTACK));
  }
  std::fflush(stdout);
}

void writeToForbiddenPage() {
  *static_cast<volatile char*>(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) = 1;
}

// As a daemon does. Each number then names the file.
void reuseDescriptors(const char* path) {
  constexpr int kMost = 64;
  const int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  for (int each = STDERR_FILENO + 1; each < kMost; ++each) dup2(file, each);
}

}  // namespace

// NOLINTBEGIN(concurrency-mt-unsafe, bugprone-command-processor)
void addProcessVerbs(Verbs& verbs, char**& word) {
  const auto number = [&word] { return std::stoi(*++word); };
  verbs.merge(Verbs{
      {"sleep", [=] { usleep(number() * 1000); }},
      // Until the test sends a line.
      {"pause", [] { std::puts("paused"), std::fflush(stdout), std::getchar(); }},
      {"print-pid", [] { std::printf("%d\n", getpid()), std::fflush(stdout); }},
      // The child does the rest, and the parent only waits for it.
      {"fork", [] { fork() > 0 ? std::exit(wait(nullptr) < 0) : void(); }},
      {"exit", [=] { std::exit(number()); }},
      {"_exit", [] { _exit(0); }},
      {"quick-exit", [] { std::quick_exit(0); }},
      {"abort", [] { std::abort(); }},
      {"segfault", writeToForbiddenPage},
      {"kill", [=] { kill(getpid(), number()); }},
      // It searches the path, and goes on if there is no such program.
      {"exec", [&word] { ++word, execlp(*word, *word, nullptr); }},
      {"system", [&word] { std::system(*++word) != 0 ? std::abort() : void(); }},
      {"handle", [=] { handle(number(), 0); }},
      {"handle-once", [=] { handle(number(), SA_RESETHAND); }},
      {"exit-on", [=] { exitOn(number()); }},
      {"kill-beside-exit", [=] { killBesideExit(number()); }},
      {"end-main-thread", [] { std::thread(usleep, 200'000).detach(), pthread_exit(nullptr); }},
      {"in-thread",
       [&verbs, &word] {
         std::thread([&] {
           while (word[1] != nullptr) verbs.at (*++word)();
         }).join();
       }},
      {"tiny-alternate-stack", useTinyAlternateStack},
      {"use-up-descriptors", useUpDescriptors},
      {"ignore", [=] { std::signal(number(), SIG_IGN); }},
      {"default", [=] { std::signal(number(), SIG_DFL); }},
      {"print-actions", printActions},
      {"reuse-descriptors", [&word] { reuseDescriptors(*++word); }},
  });
}
// NOLINTEND(concurrency-mt-unsafe, bugprone-command-processor)
