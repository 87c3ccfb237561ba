// What stamps cost changes after calibration: a program's second stream adds up to half a
// microsecond. So a reference kernel of known length is timed now and then, as the program's are.
#pragma once

#include <array>

#include "timing/calibration.h"
#include "timing/markers.h"

namespace tracecup::timing {

class StampDrift {
 public:
  // For finished work that has a reference.
  void learn(const Markers& markers, const Calibration& calibration);
  Calibration correct(Calibration calibration) const;

 private:
  // How much longer than its known length the reference has lately read.
  class Excess {
   public:
    void add(Nanoseconds sample);
    Nanoseconds typical() const { return typical_; }

   private:
    std::array<Nanoseconds, 9> latest_{};
    size_t count_ = 0;
    Nanoseconds typical_ = 0;
  };

  Excess enclosed_;
  Excess followed_;
};

}  // namespace tracecup::timing
