#pragma once

#include <string_view>

namespace tracecup::recorder {

// Whether a function of the driver or the runtime launches kernels, copies or memsets. Its calls
// get an arrow to that work. The recorder cannot wait to see, since the work's records come later.
bool submitsWork(std::string_view function);

}  // namespace tracecup::recorder
