// Counts n samples into n bins, as k2's top_sort counts each state's incoming arcs. Every count must be 1.
// Exits with 3 if one is not.
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <vector>

#include <cub/device/device_histogram.cuh>
#include <cub/version.cuh>

static void Check(cudaError_t error) {
  if (error == cudaSuccess) return;
  std::puts(cudaGetErrorString(error));
  std::exit(1);
}

static std::vector<int> Histogram(int n) {
  std::vector<int> host(n);
  std::iota(host.begin(), host.end(), 0);
  int *samples, *counts;
  void *scratch = nullptr;
  size_t scratch_bytes = 0, bytes = n * sizeof(int);
  Check(cudaMalloc(&samples, bytes));
  Check(cudaMalloc(&counts, bytes));
  Check(cudaMemcpy(samples, host.data(), bytes, cudaMemcpyHostToDevice));
  Check(cub::DeviceHistogram::HistogramEven(scratch, scratch_bytes, samples, counts, n + 1, 0, n, n));
  Check(cudaMalloc(&scratch, scratch_bytes));
  Check(cub::DeviceHistogram::HistogramEven(scratch, scratch_bytes, samples, counts, n + 1, 0, n, n));
  Check(cudaMemcpy(host.data(), counts, bytes, cudaMemcpyDeviceToHost));
  return host;
}

int main() {
  std::printf("CUB %d.%d.%d\n", CUB_MAJOR_VERSION, CUB_MINOR_VERSION, CUB_SUBMINOR_VERSION);
  int code = 0;
  for (int n : {46341, 46342, 65536, 65537}) {
    std::vector<int> counts = Histogram(n);
    int wrong = 0;
    for (int count : counts) wrong += count != 1;
    std::printf("%d bins: %d wrong, and bin 0 holds %d\n", n, wrong, counts[0]);
    if (wrong) code = 3;
  }
  return code;
}
