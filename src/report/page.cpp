#include "report/page.h"

namespace tracecup::reporting {

std::string pageWith(std::string_view json) {
  constexpr std::string_view kPage =
#include "page.inc"
      ;
  constexpr std::string_view kPlace = "{{explanation}}";
  std::string page(kPage.substr(0, kPage.find(kPlace)));
  // So that no name can end the element. JSON has that character only in strings.
  for (const char each : json) each == '<' ? page.append("\\u003c") : page.append(1, each);
  return page.append(kPage.substr(kPage.find(kPlace) + kPlace.size()));
}

}  // namespace tracecup::reporting
