#pragma once

// The host stub of the fake runtime's one kernel, which is `spin` of demo/kernels.h.
extern "C" void fakeSpinStub();
