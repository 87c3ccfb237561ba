/* NVIDIA's runtime cannot start on the simulated driver. This is all that PyTorch's profiler needs
 * of it. */
int cudaGetDeviceCount(int* count) {
  *count = 1;
  return 0;
}
