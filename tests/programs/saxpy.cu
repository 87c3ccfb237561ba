// A plain CUDA program, built with nvcc's defaults. Its exit status is the first CUDA error.
#include <cstdio>
#include <vector>

__global__ void saxpy(int count, float factor, const float* x, float* y) {
  const int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (i < count) y[i] += factor * x[i];
}

int main() {
  constexpr int kCount = 1 << 20;
  constexpr size_t kBytes = kCount * sizeof(float);
  std::vector<float> host(kCount, 1.5F);
  float* x = nullptr;
  float* y = nullptr;
  cudaMalloc(&x, kBytes);
  cudaMalloc(&y, kBytes);
  cudaMemcpy(x, host.data(), kBytes, cudaMemcpyHostToDevice);
  cudaMemset(y, 0, kBytes);
  for (int i = 0; i < 3; ++i) saxpy<<<kCount / 256, 256>>>(kCount, 2, x, y);
  cudaMemcpy(host.data(), y, kBytes, cudaMemcpyDeviceToHost);
  const cudaError_t error = cudaGetLastError();
  std::printf("%s, y = %g\n", cudaGetErrorName(error), host.back());
  return error;
}
