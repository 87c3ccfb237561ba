// The environment variables through which CUPTI's clients find tracecup.
#pragma once

#include <string>
#include <vector>

namespace tracecup::cli {

struct Setting {
  std::string variable;
  std::string value;
};

// For the profilers that live inside a program: PyTorch's, JAX's and Proton.
std::vector<Setting> inProcessSettings();

// Those, and what NVTX and Nsight Systems read.
std::vector<Setting> allClientSettings();

void applySettings(const std::vector<Setting>& settings);

}  // namespace tracecup::cli
