#pragma once

#include <span>
#include <string>
#include <vector>

namespace tracecup::analysis {

// Short forms of the first `count` names. A template's name that is longer than `size` keeps the
// words of its arguments that tell it from the others, as in "elementwise_kernel<…MulFunctor…>".
std::vector<std::string> briefKernelNames(std::span<const std::string_view> names, size_t count,
                                          size_t size);

}  // namespace tracecup::analysis
