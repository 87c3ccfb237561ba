// Steps that several clients take.
#pragma once

#include <string_view>

#include "support/fixture.h"

using Copy = CUpti_ActivityMemcpy6;
using Ids = std::vector<CUpti_CallbackId>;

// The ids of the driver's or the runtime's functions whose names begin with any of these.
Ids idsNamed(CUpti_CallbackDomain api, std::initializer_list<std::string_view> prefixes);

void setCallbacks(bool enabled, const Listener& listener, CUpti_CallbackDomain domain,
                  const Ids& ids);
void setFlagAttribute(CUpti_ActivityAttribute attribute, bool enabled);
void disableKinds(std::initializer_list<CUpti_ActivityKind> kinds);

// A client's clock that, like the TSC, has its own origin and does not count nanoseconds.
uint64_t ticks();

// Each of these expects success.
uint32_t idOf(CUgraph graph);
uint32_t idOf(CUgraphExec executable);
uint64_t idOf(CUgraphNode node);

const CUpti_GraphData& graphDataOf(const void* resourceData);
