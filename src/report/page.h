#pragma once

#include <string>
#include <string_view>

namespace tracecup::reporting {

// One HTML file that needs nothing else. Takes the JSON of an explanation for a report.
std::string pageWith(std::string_view json);

}  // namespace tracecup::reporting
