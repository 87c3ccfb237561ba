// Which major version of CUDA a command will use, found without running it.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tracecup::cli {

struct CudaVersion {
  int major;
  // Such as "./app links libcudart.so.12".
  std::string evidence;
};

// Looks at each word that names a program, so it sees through launchers such as mpirun.
std::optional<CudaVersion> cudaVersionOf(const std::vector<std::string>& command);

// The newest that the driver can run. Nothing if there is no driver.
std::optional<CudaVersion> cudaVersionOfDriver();

}  // namespace tracecup::cli
