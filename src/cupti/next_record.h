// Walks the records of a buffer.
#pragma once

#include "client/buffer_writer.h"
#include "records/field_layout.h"

namespace tracecup::cupti {

// Call as a buffer goes back. Its client may read it after it has chosen other layouts, or has
// gone. `layouts` is null for predefined records.
void rememberLayouts(const client::BufferWriter& filled, const records::FieldLayouts* layouts);
bool anyLayoutsAreRemembered();

// cuptiActivityGetNextRecord. `usual` are the layouts of a buffer that is not remembered, such as a
// copy of one.
CUptiResult nextRecord(const records::FieldLayouts* usual, uint8_t* buffer, size_t validSize,
                       CUpti_Activity** record);

}  // namespace tracecup::cupti
