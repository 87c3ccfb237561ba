#pragma once

#include <list>
#include <string>

#include "trace/fields.h"

namespace tracecup::trace {

// A copy of an event, with the texts that it points to.
class OwnedEvent {
 public:
  explicit OwnedEvent(const Event& original) : event(original) {
    own(event.name);
    forEachField(event, [&]<typename Member>(Field /*field*/, Member& member) {
      if constexpr (std::is_same_v<Member, std::string_view>) own(member);
    });
  }
  OwnedEvent(OwnedEvent&&) = default;
  OwnedEvent& operator=(OwnedEvent&&) = default;

  Event event;

 private:
  void own(std::string_view& text) {
    text = text.empty() ? std::string_view() : texts_.emplace_back(text);
  }

  // A list, so that they stay in place when it is moved.
  std::list<std::string> texts_;
};

}  // namespace tracecup::trace
