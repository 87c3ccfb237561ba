// Given its NVTX domain, XLA annotates through NVTX alone, and JAX's own profiles lose their
// attribution.
#pragma once

namespace tracecup::nvtx {

// Whether to create a domain of this name: XLA gets its own only if somebody listens.
bool mayCreateDomain(const char* name);

// Call when a client has subscribed.
void warnIfJaxLosesAnnotations();

}  // namespace tracecup::nvtx
