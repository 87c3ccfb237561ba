// The EGL types that CUDA's interop headers name, so that building needs no graphics SDK.
#pragma once

using EGLint = int;
