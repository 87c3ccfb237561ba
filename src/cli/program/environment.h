// The environment variables through which CUPTI's clients find tracecup.
#pragma once

#include <string>
#include <vector>

namespace tracecup::cli {

struct Setting {
  std::string variable;
  std::string value;
};

// For PyTorch's and JAX's profilers, Proton, NVTX and Nsight Systems. The command decides which
// library they get.
std::vector<Setting> allClientSettings(const std::vector<std::string>& command = {});

void applySettings(const std::vector<Setting>& settings);

}  // namespace tracecup::cli
