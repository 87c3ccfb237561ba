#pragma once

#include <algorithm>
#include <list>
#include <mutex>

#include "base/per_process.h"
#include "client/buffer_writer.h"
#include "records/field_layout.h"

namespace tracecup::client {

// The two functions that a client has registered, in either of CUPTI's forms.
class BufferCallbacks {
 public:
  // Never freed, since a buffer goes back through the callbacks that gave it.
  template <typename Form>
  static const BufferCallbacks* kept(const Form& callbacks) {
    struct Known {
      std::mutex mutex;
      std::list<Form> all;
    };
    auto& [mutex, all] = perProcess<Known>();
    const std::lock_guard lock(mutex);
    const auto found = std::ranges::find(all, callbacks.functions, &Form::functions);
    return found != all.end() ? &*found : &all.emplace_back(callbacks);
  }

  virtual ~BufferCallbacks() = default;
  virtual void request(uint8_t** start, size_t* size, size_t* maxRecords) const = 0;
  // `layouts` is null unless the records are user-defined.
  virtual void complete(const BufferWriter& filled, const records::FieldLayouts* layouts) const = 0;
};

}  // namespace tracecup::client
