#pragma once

#include <string>

// Uses every part of CUDA that the library follows, on the simulated driver, whose planned failures
// spare its calls. Returns all that it could observe.
std::string runVariedProgram();
