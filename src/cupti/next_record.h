// Walks the records of a buffer.
#pragma once

#include "records/field_layout.h"

namespace tracecup::cupti {

// cuptiActivityGetNextRecord. `layouts` is null for predefined records. Inside a buffer's own
// completion callback, those that it was written with are used instead.
CUptiResult nextRecord(const records::FieldLayouts* layouts, uint8_t* buffer, size_t validSize,
                       CUpti_Activity** record);

// For the buffers that a client reads after its subscription has ended.
void keepLastLayouts(CUpti_SubscriberHandle subscriber, const records::FieldLayouts* layouts);
const records::FieldLayouts* lastLayoutsOf(CUpti_SubscriberHandle subscriber);

}  // namespace tracecup::cupti
