// Kernels that call printf, assert or malloc take more registers than the compiler gave them. Only
// their cubin tells which those are, and to unpack one takes milliseconds that a launch must not.
#pragma once

#include <memory>

#include "model/image.h"

namespace tracecup::model {

// Whether the answer would change a kernel's count of registers.
bool mayTakeMoreRegisters(int compiled);

// For a kernel of which that is so. `name` is interned.
void askWhetherItCallsDriver(const char* name, std::shared_ptr<Image> image, int capability);
bool hasOpenQuestions();
void answerQuestions();

// What a launch takes, once the question has been answered.
int registersAtLaunch(const char* name, int compiled);

}  // namespace tracecup::model
