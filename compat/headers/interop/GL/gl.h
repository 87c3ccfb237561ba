// The OpenGL types that CUDA's interop headers name, so that building needs no graphics SDK.
#pragma once

#define GL_VERSION 0x1F02

using GLenum = unsigned int;
using GLuint = unsigned int;
