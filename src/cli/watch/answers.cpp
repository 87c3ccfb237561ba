#include "cli/watch/answers.h"

#include <poll.h>

#include <system_error>

#include "cli/files/scratch_file.h"
#include "trace/format.h"

namespace tracecup::cli {
namespace {

// Above the keeper's own waits for its recorders.
constexpr uint64_t kLongestSilence = 15 * trace::kSecond;
constexpr int kPollMilliseconds = 100;

[[noreturn]] void failToStore() {
  throw std::system_error(errno, std::generic_category(),
                          "cannot write a temporary file; set TMPDIR");
}

// It has no name, so it goes however this process ends.
std::shared_ptr<std::FILE> temporaryFile() {
  std::FILE* file = std::fopen(ScratchFile().path().c_str(), "we");
  if (file == nullptr) failToStore();
  return {file, std::fclose};
}

}  // namespace

Answers::Answers(const std::vector<KeeperName>& keepers, watch::Request request) {
  for (const KeeperName& keeper : keepers) {
    Answer& answer = answers_.emplace_back(Answer{keeper});
    Transfer& transfer = transfers_.emplace_back(Transfer{{}, temporaryFile()});
    try {
      transfer.socket = watch::Socket::connectTo(keeper.socket, request);
      if (transfer.socket.peer().uid == keeper.user) continue;
      transfer.socket = {};
      answer.failure = "its socket is another user's";
    } catch (const std::system_error& error) {
      answer.failure = error.code().message();
    }
  }
  for (uint64_t deadline = trace::now() + request.value + kLongestSilence;
       trace::now() < deadline;) {
    std::vector<pollfd> open;
    for (const Transfer& transfer : transfers_) {
      if (transfer.socket) open.push_back({transfer.socket.descriptor(), POLLIN});
    }
    if (open.empty()) return;
    if (poll(open.data(), open.size(), kPollMilliseconds) <= 0) continue;
    for (size_t at = 0; at < transfers_.size(); ++at) receive(transfers_[at], answers_[at]);
    deadline = std::max(deadline, trace::now() + kLongestSilence);
  }
  for (size_t at = 0; at < transfers_.size(); ++at) {
    if (std::exchange(transfers_[at].socket, {})) answers_[at].failure = "it does not answer";
  }
}

void Answers::receive(Transfer& transfer, Answer& answer) {
  if (!transfer.socket) return;
  std::string& held = transfer.held;
  const bool isOpen = transfer.socket.receive(held);
  std::FILE* file = transfer.file.get();
  const size_t size = held.size() - std::min(held.size(), watch::kAnswerEnd.size());
  if (std::ftell(file) == 0 && held.starts_with(watch::kRefusal[0])) {
    if (!isOpen)
      answer.failure = held.substr(0, size).substr(std::min(size, watch::kRefusal.size()));
  } else {
    if (std::fwrite(held.data(), 1, size, file) != size) failToStore();
    held.erase(0, size);
  }
  if (isOpen) return;
  transfer.socket = {};
  if (!held.ends_with(watch::kAnswerEnd)) answer.failure = "its answer was cut off";
  if (std::fflush(file) != 0) failToStore();
  if (answer.failure.empty() && std::ftell(file) != 0)
    answer.path = "/proc/self/fd/" + std::to_string(fileno(file));
}

std::vector<std::string> Answers::paths() const {
  std::vector<std::string> paths;
  for (const Answer& answer : answers_) {
    if (!answer.path.empty()) paths.push_back(answer.path);
  }
  return paths;
}

}  // namespace tracecup::cli
