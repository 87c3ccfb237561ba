#pragma once

#include "analysis/steps/summary.h"
#include "cli/files/selection.h"

namespace tracecup::cli {

using DetailChooser = std::function<bool(const trace::Process&)>;

// Summarises the files on several cores, with a progress bar if standard error is a terminal. A
// file may also hold summaries. `wantsDetail` is called from several threads.
analysis::Summary summariseFiles(const std::vector<std::string>& paths, const Selection& selection,
                                 const DetailChooser& wantsDetail = {});

}  // namespace tracecup::cli
