// Programs that notice what else goes through the GPU's queues, and one that hogs the GPU.
#include <poll.h>

#include <functional>
#include <set>

#include "awkward.h"

namespace {

constexpr int kMostQueued = 5000;
constexpr unsigned long long kMillisecond = 1'000'000;

struct Progress {
  volatile int queued;
  volatile int hasStalled;
};

__device__ unsigned long long now() {
  unsigned long long time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

// Ends once the host has stopped getting anywhere.
__global__ void holdQueue(Progress* progress) {
  for (int seen = -1; seen != progress->queued;) {
    seen = progress->queued;
    for (const auto start = now(); now() - start < 150 * kMillisecond;) {
    }
  }
  progress->hasStalled = 1;
}

__global__ void noteGridId(unsigned long long* id) {
  asm volatile("mov.u64 %0, %%gridid;" : "=l"(*id));
}

__global__ void spin() {
  for (const auto start = now(); now() - start < 50 * kMillisecond;) {
  }
}

cudaStream_t newStream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

void printOutcome(size_t value) {
  std::printf("%zu %s\n", value, cudaGetErrorName(cudaDeviceSynchronize()));
}

// Prints how many can be queued before the host blocks.
void fillQueue(cudaStream_t stream, const std::function<void()>& submit) {
  Progress* progress = nullptr;
  cudaMallocHost(&progress, sizeof(Progress));
  progress->queued = 0;
  progress->hasStalled = 0;
  // Loading a kernel may wait for the GPU.
  submit();
  cudaDeviceSynchronize();
  holdQueue<<<1, 1, 0, stream>>>(progress);
  for (int count = 1; count <= kMostQueued; ++count) {
    submit();
    if (progress->hasStalled != 0) break;
    progress->queued = count;
  }
  printOutcome(progress->queued);
}

void queueKernels() {
  int* counter = newCounter();
  cudaStream_t stream = newStream();
  fillQueue(stream, [&] { add<<<1, 1, 0, stream>>>(counter); });
}

void queueCopies() {
  int* from = newCounter();
  int* to = newCounter();
  cudaStream_t stream = newStream();
  fillQueue(stream, [&] { cudaMemcpyAsync(to, from, sizeof(int), cudaMemcpyDefault, stream); });
}

void queueGraphs() {
  int* counter = newCounter();
  cudaStream_t stream = newStream();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < 4; ++i) add<<<1, 1, 0, stream>>>(counter);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  fillQueue(stream, [&] { cudaGraphLaunch(executable, stream); });
}

// Prints how many different ids 60 launches have.
void gridIds() {
  constexpr int kLaunches = 60;
  unsigned long long* ids = nullptr;
  cudaMallocHost(&ids, kLaunches * sizeof *ids);
  cudaStream_t stream = newStream();
  for (int i = 0; i < kLaunches; ++i) {
    noteGridId<<<1, 1, 0, stream>>>(ids + i);
    cudaStreamSynchronize(stream);
  }
  printOutcome(std::set(ids, ids + kLaunches).size());
}

// Until its input is closed, or for 20 s.
void hog() {
  pollfd input{0, POLLIN};
  for (int i = 0; i < 400 && poll(&input, 1, 0) == 0; ++i) {
    spin<<<1, 1>>>();
    cudaDeviceSynchronize();
    if (i != 0) continue;
    std::puts("running");
    std::fflush(stdout);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const Situations situations{{"kernels", queueKernels},
                              {"copies", queueCopies},
                              {"graphs", queueGraphs},
                              {"grid_ids", gridIds},
                              {"hog", hog}};
  situations.at(argc == 2 ? argv[1] : "")();
}
