#include "sources/cuda/work/timed_launch.h"

#include <algorithm>
#include <array>

#include "base/settings.h"
#include "driver/driver.h"

namespace tracecup::cuda {
namespace {

constexpr size_t kMostAttributes = 16;

uint64_t volumeOf(const model::Extent& extent) {
  return uint64_t{extent[0]} * extent[1] * extent[2];
}

void applyAttributes(timing::Work& work, timing::OperationTimer::Launch& options) {
  for (const CUlaunchAttribute& attribute : options.attributes) {
    const CUlaunchAttributeValue& value = attribute.value;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION) {
      work.overlaps = value.programmaticStreamSerializationAllowed != 0;
    } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      work.footprint.together = value.clusterDim.x * value.clusterDim.y * value.clusterDim.z;
    } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_PRIORITY) {
      options.priority = value.priority;
    } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      options.isCooperative |= value.cooperative != 0;
    } else if (attribute.id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT ||
               attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT) {
      options.takesAttributes = false;
    }
  }
}

}  // namespace

std::optional<CUlaunchAttribute> beginLaunch(Submission& submission,
                                             const records::Launch& launch) {
  if (!submission.timer().isOpen()) return std::nullopt;
  timing::Work work{
      .kind = timing::WorkKind::kKernel,
      .progress = launchesBlock() ? timing::Progress::kFinished : timing::Progress::kQueued};
  timing::OperationTimer::Launch options{
      .attributes = launch.attributes,
      .isCooperative = launch.type != CUPTI_ACTIVITY_LAUNCH_TYPE_REGULAR,
      .priority = submission.timer().stream().priority};
  timing::Footprint& footprint = work.footprint;
  if (const model::Function* function =
          model::findFunction(launch.function, submission.context())) {
    footprint = {volumeOf(launch.grid), static_cast<uint32_t>(volumeOf(launch.block)),
                 static_cast<uint32_t>(function->registers),
                 launch.sharedBytes + function->staticSharedBytes,
                 static_cast<uint32_t>(volumeOf(function->cluster))};
    work.key = timing::keyOf({reinterpret_cast<uintptr_t>(function->name), footprint.blocks,
                              footprint.threads, launch.sharedBytes});
  }
  options.takesAttributes =
      launch.hasArguments && !options.isCooperative && launch.attributes.size() < kMostAttributes;
  applyAttributes(work, options);
  if (options.isCooperative) footprint.together = static_cast<uint32_t>(footprint.blocks);
  footprint.together = std::max(footprint.together, 1U);
  return submission.timer().begin(work, options);
}

bool launchWith(const CUlaunchAttribute& attribute, const records::Launch& launch,
                CUstream stream) {
  std::array<CUlaunchAttribute, kMostAttributes> attributes;  // NOLINT(*-member-init): it is large.
  // The program may have given the same attribute, switched off. Ours replaces it.
  auto* end =
      std::remove_copy_if(launch.attributes.begin(), launch.attributes.end(), attributes.begin(),
                          [&](const auto& each) { return each.id == attribute.id; });
  *end++ = attribute;
  const CUlaunchConfig config{launch.grid[0],     launch.grid[1],
                              launch.grid[2],     launch.block[0],
                              launch.block[1],    launch.block[2],
                              launch.sharedBytes, stream,
                              attributes.data(),  static_cast<unsigned>(end - attributes.begin())};
  return driver::cuLaunchKernelEx(&config, launch.function, launch.arguments, launch.extra) ==
         CUDA_SUCCESS;
}

}  // namespace tracecup::cuda
