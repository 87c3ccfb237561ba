// What happens to records when the process exits.
#pragma once

namespace tracecup::delivery {

// Call before the first record is made.
bool expectRecords();

// Call before any exit handler runs. Ends the calls into clients that the program has not caused.
void beginExit() noexcept;

// Has finished work collected at exit, before every exit handler that has been registered so far.
bool finishAtExit();

}  // namespace tracecup::delivery
