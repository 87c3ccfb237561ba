// The environment variables through which CUPTI's clients find tracecup.
#pragma once

#include <string>
#include <vector>

namespace tracecup::cli {

struct EnvironmentSetting {
  std::string variable;
  std::string value;
};

// For PyTorch's and JAX's profilers, Proton, NVTX and Nsight Systems. The command decides which
// library they get.
std::vector<EnvironmentSetting> allClientSettings(const std::vector<std::string>& command = {});

void applySettings(const std::vector<EnvironmentSetting>& settings);

}  // namespace tracecup::cli
