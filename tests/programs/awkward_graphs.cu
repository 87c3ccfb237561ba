// Graphs that an instrumented copy could change, or that can have none.
#include <atomic>
#include <chrono>
#include <thread>

#include "awkward.h"

namespace {

__global__ void meet(volatile int* mine, const volatile int* theirs) {
  *mine = 1;
  while (*theirs == 0) {
  }
}

__global__ void countDown(cudaGraphConditionalHandle handle, int* total) {
  cudaGraphSetConditional(handle, ++*total % 5 != 0 ? 1 : 0);
}

// Once for each block of its cluster.
__global__ void addAmount(int* total, int amount) {
  unsigned blocks = 1;
#if __CUDA_ARCH__ >= 900
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(blocks));
#endif
  if (blockIdx.x == 0) atomicAdd(total, amount * static_cast<int>(blocks));
}

struct Capture {
  Capture() { cudaStreamCreate(&stream); }

  template <typename Work>
  cudaGraph_t of(Work work) const {
    cudaGraph_t graph = nullptr;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    work();
    cudaStreamEndCapture(stream, &graph);
    return graph;
  }

  cudaGraphExec_t run(cudaGraph_t graph, int launches) const {
    cudaGraphExec_t executable = nullptr;
    cudaGraphInstantiate(&executable, graph);
    for (int i = 0; i < launches; ++i) cudaGraphLaunch(executable, stream);
    return executable;
  }

  cudaStream_t stream = nullptr;
  int* counter = newCounter();
};

void branchesThatMeet() {
  const Capture c;
  const Capture side;
  int* flags = nullptr;
  cudaEvent_t event = nullptr;
  cudaMalloc(&flags, 2 * sizeof(int));
  cudaEventCreate(&event);
  const auto order = [&](const Capture& first, const Capture& then) {
    cudaEventRecord(event, first.stream);
    cudaStreamWaitEvent(then.stream, event);
  };
  cudaGraph_t graph = c.of([&] {
    cudaMemsetAsync(flags, 0, 2 * sizeof(int), c.stream);
    order(c, side);
    for (const int mine : {0, 1}) {
      cudaStream_t stream = mine == 0 ? c.stream : side.stream;
      for (int i = 0; i < 3; ++i) add<<<1, 1, 0, stream>>>(c.counter);
      meet<<<1, 1, 0, stream>>>(flags + mine, flags + 1 - mine);
      add<<<1, 1, 0, stream>>>(c.counter);
    }
    order(side, c);
  });
  c.run(graph, 10);
  printCounter(c.counter);
}

void conditional() {
  const Capture c;
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  cudaGraphNodeParams loop{cudaGraphNodeTypeConditional};
  cudaGraphCreate(&graph, 0);
  cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault);
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop);
  cudaStreamBeginCaptureToGraph(c.stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                cudaStreamCaptureModeGlobal);
  countDown<<<1, 1, 0, c.stream>>>(loop.conditional.handle, c.counter);
  cudaStreamEndCapture(c.stream, nullptr);
  c.run(graph, 2);
  printCounter(c.counter);
}

void allocating() {
  const Capture c;
  cudaGraph_t graph = c.of([&] {
    void* memory = nullptr;
    cudaMallocAsync(&memory, 1024, c.stream);
    add<<<1, 1, 0, c.stream>>>(c.counter);
    cudaFreeAsync(memory, c.stream);
  });
  c.run(graph, 3);
  printCounter(c.counter);
}

void disabledKernel() {
  const Capture c;
  cudaGraph_t graph = c.of([&] {
    for (int i = 0; i < 3; ++i) add<<<1, 1, 0, c.stream>>>(c.counter);
  });
  cudaGraphNode_t nodes[3];
  size_t count = 3;
  cudaGraphGetNodes(graph, nodes, &count);
  cudaGraphExec_t executable = c.run(graph, 1);
  for (const unsigned enabled : {0, 1}) {
    cudaGraphNodeSetEnabled(executable, nodes[1], enabled);
    cudaGraphLaunch(executable, c.stream);
  }
  printCounter(c.counter);
}

void userObject() {
  static std::atomic<bool> isDestroyed = false;
  const Capture c;
  cudaGraph_t graph = c.of([&] { add<<<1, 1, 0, c.stream>>>(c.counter); });
  cudaUserObject_t object = nullptr;
  cudaUserObjectCreate(
      &object, &isDestroyed, [](void*) { isDestroyed = true; }, 1, cudaUserObjectNoDestructorSync);
  cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove);
  cudaGraphExec_t executable = c.run(graph, 1);
  cudaGraphDestroy(graph);
  cudaDeviceSynchronize();
  cudaGraphExecDestroy(executable);
  for (int i = 0; i < 200 && !isDestroyed; ++i)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  std::printf("%s, ", isDestroyed ? "destroyed" : "kept");
  printCounter(c.counter);
}

// Each launch must run the graph as it was at the last update, whatever became of it since.
void updates() {
  const Capture c;
  const auto adding = [&](int amount) {
    return c.of([&] {
      cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
      cluster.val.clusterDim = {2, 1, 1};
      const cudaLaunchConfig_t config{2, 1, 0, c.stream, &cluster, 1};
      cudaLaunchKernelEx(&config, addAmount, c.counter, amount);
    });
  };
  cudaGraph_t graph = adding(0);
  cudaGraphExec_t executable = c.run(graph, 1);
  cudaGraphExecUpdateResultInfo outcome{};
  cudaGraphNode_t node = nullptr;
  size_t count = 1;
  cudaGraphGetNodes(graph, &node, &count);
  for (int amount = 1; amount <= 1000; amount *= 10) {
    cudaGraphExecUpdate(executable, graph, &outcome);
    void* arguments[] = {const_cast<int**>(&c.counter), &amount};
    const cudaKernelNodeParams params{reinterpret_cast<void*>(addAmount), 2, 1, 0, arguments};
    cudaGraphKernelNodeSetParams(node, &params);
    cudaGraphLaunch(executable, c.stream);
  }
  for (const int amount : {1000, 10000}) {
    cudaGraph_t captured = adding(amount);
    cudaGraphExecUpdate(executable, captured, &outcome);
    cudaGraphDestroy(captured);
    cudaGraphLaunch(executable, c.stream);
  }
  printCounter(c.counter);
}

// The graph of the last update is copied only after its memory and its event have gone.
void outlived() {
  const Capture c;
  int* memory = newCounter();
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  cudaGraph_t graph = c.of([&] {
    cudaMemsetAsync(memory, 0, sizeof(int), c.stream);
    cudaMemcpyAsync(c.counter, memory, sizeof(int), cudaMemcpyDefault, c.stream);
    cudaEventRecordWithFlags(event, c.stream, cudaEventRecordExternal);
  });
  cudaGraphExecUpdateResultInfo outcome{};
  cudaGraphExecUpdate(c.run(graph, 1), graph, &outcome);
  cudaDeviceSynchronize();
  cudaFree(memory);
  cudaEventDestroy(event);
  c.run(c.of([&] { add<<<1, 1, 0, c.stream>>>(c.counter); }), 1);
  printCounter(c.counter);
}

void deepQueue() {
  const Capture c;
  cudaGraph_t graph = c.of([&] {
    for (int i = 0; i < 100; ++i) add<<<1, 1, 0, c.stream>>>(c.counter);
  });
  c.run(graph, 1000);
  printCounter(c.counter);
}

}  // namespace

int main(int argc, char** argv) {
  const Situations situations{{"meeting", branchesThatMeet}, {"conditional", conditional},
                              {"allocating", allocating},    {"disabled", disabledKernel},
                              {"object", userObject},        {"queue", deepQueue},
                              {"updates", updates},          {"outlived", outlived}};
  situations.at(argc == 2 ? argv[1] : "")();
}
