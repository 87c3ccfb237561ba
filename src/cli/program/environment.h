// The environment variables through which CUPTI's clients find tracecup.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tracecup::cli {

struct EnvironmentSetting {
  std::string variable;
  std::string value;
};

// For PyTorch's and JAX's profilers, Proton, NVTX and Nsight Systems.
std::vector<EnvironmentSetting> allClientSettings(const std::filesystem::path& library);

// Puts the entry in front of a list such as PYTHONPATH.
EnvironmentSetting withFirstEntry(const char* variable, const std::string& entry);
std::vector<EnvironmentSetting> preloadSettings(const std::filesystem::path& library);

void applySettings(const std::vector<EnvironmentSetting>& settings);

}  // namespace tracecup::cli
