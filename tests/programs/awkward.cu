// Runs one awkward situation, named by its argument, and prints the outcome.
#include <cuda.h>

#include <chrono>
#include <thread>
#include <vector>

#include "awkward.h"

__global__ void fault(int* nowhere) { *nowhere = 1; }

__global__ void waitFor(const volatile int* flag) {
  while (*flag == 0) {
  }
}

namespace {

template <typename Function>
Function* driverFunction(const char* name) {
  void* address = nullptr;
  cudaGetDriverEntryPointByVersion(name, &address, CUDA_VERSION, cudaEnableDefault);
  return reinterpret_cast<Function*>(address);
}

#define DRIVER(name) driverFunction<decltype(name)>(#name)

void manyThreads() {
  int* counter = newCounter();
  std::vector<std::thread> threads;
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([=] {
      cudaStream_t own = nullptr;
      cudaStreamCreate(&own);
      const cudaStream_t streams[] = {own, cudaStreamPerThread, cudaStreamLegacy};
      for (int launch = 0; launch < 5000; ++launch)
        add<<<1, 1, 0, streams[launch / 100 % 3]>>>(counter);
      cudaStreamDestroy(own);
    });
  }
  for (std::thread& thread : threads) thread.join();
  cudaDeviceSynchronize();
  printCounter(counter);
}

// The capture forks to a second stream that has just been traced.
void capture() {
  int* counter = newCounter();
  cudaStream_t streams[2];
  cudaEvent_t event = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  size_t nodes = 0;
  cudaEventCreate(&event);
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  for (cudaStream_t stream : {streams[0], streams[1], streams[0], streams[1]})
    add<<<1, 1, 0, stream>>>(counter);

  cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
  for (int side = 0; side < 2; ++side) {
    add<<<1, 1, 0, streams[side]>>>(counter);
    cudaEventRecord(event, streams[side]);
    cudaStreamWaitEvent(streams[1 - side], event);
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(300));  // Long enough for a flush.
  cudaStreamEndCapture(streams[0], &graph);
  cudaGraphGetNodes(graph, nullptr, &nodes);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, streams[0]);
  std::printf("%zu nodes, ", nodes);
  printCounter(counter);
}

void reset() {
  for (int life = 0; life < 3; ++life) {
    add<<<1, 1>>>(newCounter());
    cudaDeviceReset();
  }
  printCounter(newCounter());
}

void deviceFault() {
  int* counter = newCounter();
  fault<<<1, 1>>>(nullptr);
  printCounter(counter);
}

void persistentKernel() {
  int* counter = newCounter();
  int* flag = nullptr;
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaMallocHost(&flag, sizeof(int));
  *flag = 0;
  add<<<1, 1>>>(counter);
  cudaDeviceSynchronize();
  waitFor<<<1, 1, 0, streams[0]>>>(flag);
  for (int i = 0; i < 100; ++i) add<<<1, 1, 0, streams[1]>>>(counter);
  cudaStreamSynchronize(streams[1]);
  *flag = 1;
  printCounter(counter);
}

CUgreenCtx newGreenContext(unsigned multiprocessors) {
  CUdevResource all{};
  CUdevResource part{};
  unsigned parts = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  DRIVER(cuDeviceGetDevResource)(0, &all, CU_DEV_RESOURCE_TYPE_SM);
  DRIVER(cuDevSmResourceSplitByCount)(&part, &parts, &all, nullptr, 0, multiprocessors);
  DRIVER(cuDevResourceGenerateDesc)(&description, &part, 1);
  DRIVER(cuGreenCtxCreate)(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  return green;
}

// Counts each SM the first time that it runs a block.
__global__ void countMultiprocessors(int* total) {
  static __device__ int seen[1024];
  unsigned id = 0;
  asm("mov.u32 %0, %%smid;" : "=r"(id));
  if (atomicExch(&seen[id], 1) == 0) atomicAdd(total, 1);
}

// An update must leave a graph in the green context in which it was captured.
void greenGraph() {
  int* counter = newCounter();
  CUstream stream = nullptr;
  DRIVER(cuGreenCtxStreamCreate)(&stream, newGreenContext(16), CU_STREAM_NON_BLOCKING, 0);
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  countMultiprocessors<<<1000, 256, 0, stream>>>(counter);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, graph);
  for (int i = 0; i < 3; ++i) {
    cudaGraphExecUpdateResultInfo outcome{};
    cudaGraphExecUpdate(executable, graph, &outcome);
    cudaGraphLaunch(executable, nullptr);
  }
  printCounter(counter);
}

void greenContext() {
  int* counter = newCounter();
  CUgreenCtx green = newGreenContext(16);
  CUstream stream = nullptr;
  std::printf("%d, ", DRIVER(cuGreenCtxStreamCreate)(&stream, green, CU_STREAM_NON_BLOCKING, 0));
  cudaDeviceSynchronize();
  for (int i = 0; i < 2; ++i) add<<<1, 1, 0, stream>>>(counter);
  cudaStreamSynchronize(stream);
  cudaStreamDestroy(stream);
  DRIVER(cuGreenCtxDestroy)(green);
  printCounter(counter);
}

}  // namespace

int main(int argc, char** argv) {
  const Situations situations{{"threads", manyThreads},
                              {"capture", capture},
                              {"reset", reset},
                              {"fault", deviceFault},
                              {"persistent", persistentKernel},
                              {"green", greenContext},
                              {"green_graph", greenGraph}};
  situations.at(argc == 2 ? argv[1] : "")();
}
