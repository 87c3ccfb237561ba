// Launches a captured graph three times and then one plain kernel. Its exit status is the first
// CUDA error, or 1 for a wrong result.
#include <cstdio>

__global__ void add(int* sums, const int* values) { sums[threadIdx.x] += values[threadIdx.x]; }

__global__ void twice(int* values) { values[threadIdx.x] *= 2; }

int main() {
  constexpr int kCount = 256;
  constexpr size_t kBytes = kCount * sizeof(int);
  int* host = nullptr;
  int* values = nullptr;
  int* sums = nullptr;
  cudaStream_t stream = nullptr;
  if (const cudaError_t error = cudaMallocHost(&host, kBytes)) return error;
  for (int i = 0; i < kCount; ++i) host[i] = 1;
  cudaMalloc(&values, kBytes);
  cudaMalloc(&sums, kBytes);
  cudaStreamCreate(&stream);

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaMemcpyAsync(values, host, kBytes, cudaMemcpyHostToDevice, stream);
  cudaMemsetAsync(sums, 0, kBytes, stream);
  add<<<1, kCount, 0, stream>>>(sums, values);
  twice<<<1, kCount, 0, stream>>>(sums);
  cudaMemcpyAsync(host, sums, kBytes, cudaMemcpyDeviceToHost, stream);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphDestroy(graph);

  for (int i = 0; i < 3; ++i) cudaGraphLaunch(executable, stream);
  twice<<<1, kCount, 0, stream>>>(sums);
  cudaMemcpyAsync(host, sums, kBytes, cudaMemcpyDeviceToHost, stream);
  cudaStreamSynchronize(stream);
  const cudaError_t error = cudaGetLastError();
  std::printf("%s, %d\n", cudaGetErrorName(error), host[0]);
  if (error != cudaSuccess) return error;
  return host[0] == 16 ? 0 : 1;
}
