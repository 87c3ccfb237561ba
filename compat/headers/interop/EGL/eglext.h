// The EGL extension types that CUDA's interop headers name.
#pragma once

using EGLImageKHR = void*;
using EGLStreamKHR = void*;
using EGLSyncKHR = void*;
