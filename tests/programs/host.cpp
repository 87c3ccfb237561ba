// An awkward host program. It links neither CUDA nor CUPTI, and does what its arguments say, in
// order.
#include <cuda_runtime_api.h>
#include <cupti.h>
#include <cupti_checkpoint.h>
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

void* lastLoaded = nullptr;
void* runtime = nullptr;
std::atomic<bool> stopCalling = false;
std::vector<std::thread> callers;

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "host: %s failed\n", what);
  std::_Exit(99);
}

#define FUNCTION(library, name) reinterpret_cast<decltype(&(name))>(dlsym(library, #name))

void* load(const std::string& path) {
  lastLoaded = dlopen(path.c_str(), RTLD_NOW);
  require(lastLoaded != nullptr, path.c_str());
  return lastLoaded;
}

void launch(uint64_t nanoseconds) {
  void* noSpan = nullptr;
  std::array<void*, 2> arguments{&noSpan, &nanoseconds};
  auto* launchKernel = FUNCTION(runtime, cudaLaunchKernel);
  require(launchKernel(dlsym(runtime, "fakeSpinStub"), 1, 1, arguments.data(), 0, nullptr) == 0,
          "launch");
}

void startCallers() {
  auto* getCurrent = FUNCTION(load("libcuda.so.1"), cuCtxGetCurrent);
  for (int i = 0; i < 16; ++i) {
    callers.emplace_back([getCurrent] {
      CUcontext context = nullptr;
      while (!stopCalling) require(getCurrent(&context) == CUDA_SUCCESS, "cuCtxGetCurrent");
    });
  }
}

void keepEnabling() {
  auto* enable = FUNCTION(lastLoaded, cuptiActivityEnable);
  std::atomic<bool> hasStarted = false;
  callers.emplace_back([enable, &hasStarted] {
    for (hasStarted = true; !stopCalling;)
      require(enable(CUPTI_ACTIVITY_KIND_MEMSET) == CUPTI_SUCCESS, "cuptiActivityEnable");
  });
  while (!hasStarted) std::this_thread::yield();
}

void stopCallers() {
  stopCalling = true;
  for (std::thread& caller : callers) caller.join();
}

// As a hardened sandbox does.
void forbidWritableCode() {
  constexpr unsigned kBoth = PROT_WRITE | PROT_EXEC;
  std::array<sock_filter, 7> program{{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args) + 2 * sizeof(uint64_t)),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, kBoth),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, kBoth, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog filter{program.size(), program.data()};
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "no_new_privs");
  require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0, "seccomp");
}

void subscribe() {
  CUpti_SubscriberHandle handle = nullptr;
  std::printf("subscribe %d\n", FUNCTION(lastLoaded, cuptiSubscribe)(&handle, nullptr, nullptr));
}

void checkpoint() {
  using namespace NV::Cupti::Checkpoint;
  CUpti_Checkpoint handle{CUpti_Checkpoint_STRUCT_SIZE};
  std::printf("checkpoint %d\n", FUNCTION(lastLoaded, cuptiCheckpointSave)(&handle));
}

// The parent waits, and goes on after the next "parent". The child exits there.
void forkAndSkip(char**& word) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) return;
  int status = 0;
  require(waitpid(child, &status, 0) == child && status == 0, "the child");
  while (std::string(*word) != "parent") ++word;
}

}  // namespace

int main(int /*argc*/, char** word) {
  const auto operand = [&] { return std::string(*++word); };
  const std::map<std::string, std::function<void()>> verbs{
      {"load", [&] { load(operand()); }},
      {"runtime", [&] { runtime = load(operand()); }},
      {"unload-runtime", [] { require(dlclose(runtime) == 0, "dlclose"); }},
      {"launch", [] { launch(1000); }},
      {"launch-endless", [] { launch(3'600'000'000'000); }},
      {"launch-at-exit", [] { std::atexit([] { launch(1000); }); }},
      {"sync",
       [] {
         FUNCTION(runtime, cudaDeviceSynchronize)
         ();
       }},
      {"start-callers", startCallers},
      {"keep-enabling", keepEnabling},
      {"stop-callers", stopCallers},
      {"forbid-writable-code", forbidWritableCode},
      {"subscribe", subscribe},
      {"checkpoint", checkpoint},
      {"next-puts",
       [] { require(dlsym(RTLD_NEXT, "puts") == reinterpret_cast<void*>(puts), "RTLD_NEXT"); }},
      {"fork", [&] { forkAndSkip(word); }},
      {"parent", [] { std::exit(0); }},  // NOLINT(concurrency-mt-unsafe)
      {"exec", [&] { require(execv(word[1], word + 1) == 0, "exec"); }},
      {"kill", [] { std::raise(SIGKILL); }},
  };
  while (*++word != nullptr) verbs.at (*word)();
  std::puts("done");
}
