#pragma once

#include <cstdio>
#include <memory>

#include "cli/watch/directory.h"
#include "watch/socket.h"

namespace tracecup::cli {

// Asks keepers, all at once, and holds their chunks in temporary files.
class Answers {
 public:
  struct Answer {
    KeeperName keeper;
    // For readTraces. Empty if there are no chunks.
    std::string path;
    // Why there is no answer. Empty if there is.
    std::string failure;
  };

  // Throws std::system_error if the temporary files cannot be written.
  Answers(const std::vector<KeeperName>& keepers, watch::Request request);

  const std::vector<Answer>& all() const { return answers_; }
  std::vector<std::string> paths() const;

 private:
  struct Transfer {
    watch::Socket socket;
    std::shared_ptr<std::FILE> file;
    // The last bytes, which may be those that end the answer.
    std::string held;
  };

  static void receive(Transfer& transfer, Answer& answer);

  std::vector<Answer> answers_;
  std::vector<Transfer> transfers_;
};

}  // namespace tracecup::cli
