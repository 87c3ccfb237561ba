// The OpenGL types that CUDA's interop headers name, so that building needs no graphics SDK.
#pragma once

using GLenum = unsigned int;
using GLuint = unsigned int;
