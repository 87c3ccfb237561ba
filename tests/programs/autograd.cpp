// Stands in for libtorch_cpu.so: as in PyTorch, the caller waits while a named thread launches.
#include <cuda.h>
#include <pthread.h>

#include <thread>

namespace torch::autograd {

struct Engine {
  static void execute(void* context, void* kernel, unsigned grid);
};

void Engine::execute(void* context, void* kernel, unsigned grid) {
  std::thread([=] {
    pthread_setname_np(pthread_self(), "pt_autograd_0");
    cuCtxSetCurrent(static_cast<CUcontext>(context));
    cuLaunchKernel(static_cast<CUfunction>(kernel), grid, 1, 1, 1, 1, 1, 0, nullptr, nullptr,
                   nullptr);
  }).join();
}

}  // namespace torch::autograd
