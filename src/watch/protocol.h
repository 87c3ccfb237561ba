// What is said on the socket of one `tracecup watch`.
//
//   recorder --- kRecorder, then its chunks ---> keeper <--- a Request ------------------ caller
//            <-- Commands ----------------------        ---- chunks, then kAnswerEnd --->
#pragma once

#include <cstdint>
#include <string_view>

namespace tracecup::watch {

// A new recorder is greeted, after it has been told of any capture that is under way.
enum class Command : char {
  kGreeting = '!',
  kReport = '?',
  kBeginCapture = '+',
  kEndCapture = '-'
};

// The first bytes of every connection.
struct Request {
  enum Kind : uint64_t {
    kRecorder = 0x7463'0100,
    // What each process is doing now.
    kStatus,
    kSnapshot,
    kCapture,
    // It is to write its history, as another rank's keeper has.
    kWrite,
    // The tool sends one more byte when the program has ended, which is 0 if that succeeded. The
    // answer comes once any trace is written.
    kTool,
  };

  Kind kind;
  // A capture's nanoseconds.
  uint64_t value = 0;
};

inline constexpr std::string_view kAnswerEnd = "\nend\n";
// In place of the chunks, and followed by the reason.
inline constexpr std::string_view kRefusal = "refused: ";

// How long a capture waits, at its end, for the work that it has submitted.
inline constexpr uint64_t kLongestWaitForWork = 2'000'000'000;

}  // namespace tracecup::watch
