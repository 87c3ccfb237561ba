#include "cli/watch/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "cli/watch/capture.h"
#include "cli/watch/directory.h"
#include "trace/diagnostics.h"
#include "trace/names.h"

namespace tracecup::cli {
namespace {

using watch::Request;

constexpr int kBusyMilliseconds = 5;
constexpr int kIdleMilliseconds = 1000;
// A process that is stopped cannot answer.
constexpr uint64_t kLongestWaitForReport = 2 * trace::kSecond;

void silence(int stream) {
  const int null = open("/dev/null", O_RDWR | O_CLOEXEC);
  dup2(null, stream);
  if (null != stream) close(null);
}

class Keeper {
 public:
  Keeper(watch::Socket listener, const KeeperOptions& options)
      : listener_(std::move(listener)),
        options_(options),
        histories_(options.history, options.hang) {}

  void run() {
    while (!isAbandoned_ || !connections_.empty() || alarm_.isPending() || writers_ != 0) {
      awaitAndReceive();
      for (Connection& each : connections_) {
        if (each.is(Request::kRecorder)) takeChunks(each);
        each.advance();
      }
      for (Connection& each : connections_) {
        if (each.isOpen() && each.request() && !each.isFinished()) serve(each);
      }
      noteWhoIsLeft();
      if (!hasEnded_ && isAbandoned_) noteEnd(std::nullopt);
      followAlarm();
      if (capture_ && capture_->advance(connections_, isAbandoned_)) capture_.reset();
      for (Connection& each : connections_) {
        if (each.is(Request::kRecorder) && !std::exchange(each.isGreeted, true))
          each.send(watch::Command::kGreeting);
      }
      connections_.remove_if([](const Connection& each) { return !each.isOpen(); });
      histories_.trim();
    }
  }

 private:
  bool has(Request::Kind kind) const {
    return std::ranges::any_of(connections_, [&](const Connection& each) { return each.is(kind); });
  }

  // A process that the program has left behind may begin to use CUDA later.
  void noteWhoIsLeft() {
    isAbandoned_ = false;
    if (!hasSeenTool_ || has(Request::kTool) || has(Request::kRecorder) ||
        isWatchedBy(leftBehind_, options_.socket))
      return;
    // Twice, since a process shows no environment in the middle of exec.
    leftBehind_ = anyWatchedBy(options_.socket);
    if (leftBehind_ == 0) {
      poll(nullptr, 0, kBusyMilliseconds);
      leftBehind_ = anyWatchedBy(options_.socket);
    }
    isAbandoned_ = leftBehind_ == 0;
  }

  void awaitAndReceive() {
    std::vector<pollfd> watched{{listener_.descriptor(), POLLIN}};
    bool isBusy = alarm_.isPending() || writers_ != 0 || capture_;
    for (const Connection& each : connections_) {
      watched.push_back(
          {each.descriptor(), static_cast<short>(each.hasOutput() ? POLLIN | POLLOUT : POLLIN)});
      isBusy |=
          !each.isFinished() && (each.reportsAsked != 0 || (each.is(Request::kTool) && hasEnded_));
    }
    poll(watched.data(), watched.size(), isBusy ? kBusyMilliseconds : kIdleMilliseconds);
    while (watch::Socket accepted = listener_.accept())
      connections_.emplace_back(std::move(accepted));
    size_t at = 0;
    for (Connection& each : connections_) {
      ++at;
      if (at >= watched.size() || watched[at].revents != 0) each.receive();
      hasSeenTool_ |= each.is(Request::kTool);
    }
  }

  void takeChunks(Connection& recorder) {
    while (const std::optional<History::News> news = recorder.takeChunk(histories_)) {
      if (news->answers && !recorder.owedReports.empty()) recorder.owedReports.pop_front();
      if (capture_) capture_->forward(recorder, *news);
    }
  }

  void serve(Connection& connection) {
    switch (connection.request()->kind) {
      case Request::kRecorder:
        return;
      case Request::kTool:
        return serveTool(connection);
      case Request::kSnapshot:
        if (histories_.areKept()) return serveReport(connection);
        return refuse(connection,
                      "it keeps no history, as it has --history 0; use tracecup capture");
      case Request::kStatus:
        return serveReport(connection);
      case Request::kCapture:
        return serveCapture(connection);
      case Request::kWrite:
        alarm_.raise({"another rank has written its history", false});
        return connection.finish();
    }
    refuse(connection, "it is watched by another version of tracecup");
  }

  static void refuse(Connection& caller, const char* reason) {
    caller.send(Piece::of(std::string(watch::kRefusal) + reason));
    caller.finish();
  }

  void noteEnd(std::optional<bool> hasFailed) {
    hasEnded_ = true;
    alarm_.noteEnd(hasFailed);
  }

  void serveTool(Connection& tool) {
    if (tool.input().empty()) return;
    if (!hasEnded_) return noteEnd(tool.input()[0] != 0);
    if (alarm_.isPending() || writers_ != 0) return;
    // Whoever reads it would otherwise wait for the processes that the program has left behind.
    silence(STDERR_FILENO);
    tool.finish();
  }

  void serveCapture(Connection& caller) {
    if (capture_ && capture_->isFor(caller)) return;
    if (!capture_) return void(capture_.emplace(caller, caller.request()->value));
    if (capture_->isWanted()) refuse(caller, "another capture of it is under way");
  }

  void serveReport(Connection& caller) {
    const bool isNew = caller.reportsAsked == 0;
    if (isNew) caller.reportsAsked = trace::now();
    std::vector<const History*> silent;
    for (Connection& each : connections_) {
      if (!each.is(Request::kRecorder)) continue;
      if (isNew) {
        each.send(watch::Command::kReport);
        each.owedReports.push_back(caller.reportsAsked);
      }
      const bool owes =
          !each.owedReports.empty() && each.owedReports.front() <= caller.reportsAsked;
      if (owes && each.history() != nullptr) silent.push_back(each.history());
    }
    if (!silent.empty() && trace::now() - caller.reportsAsked < kLongestWaitForReport) return;

    for (const History& history : histories_.all()) sendHistory(history, caller);
    for (const History* history : silent) {
      caller.send(history->chunkOf(trace::diagnosticEvent(
          trace::DiagnosticLevel::kWarning, trace::diagnostic_id::kNoAnswer,
          "process " + std::to_string(history->process().pid) +
              " did not answer, so this is what it last reported; it may be stopped",
          trace::now())));
    }
    caller.finish();
  }

  static void sendHistory(const History& history, Connection& caller) {
    const bool isRunning = history.connections != 0;
    if (caller.is(Request::kSnapshot)) {
      for (Piece& piece : history.all()) caller.send(std::move(piece));
    } else if (isRunning) {
      caller.send(history.status());
    }
    if (!isRunning || history.ending()) return;
    trace::Event end = trace::markEvent(trace::Mark::kRecordingEnded, trace::now());
    end.ending = trace::Ending::kStop;
    caller.send(history.chunkOf(end));
  }

  void followAlarm() {
    while (waitpid(-1, nullptr, WNOHANG) > 0) --writers_;
    const std::optional<Alarm::Cause> cause = alarm_.check();
    if (!cause) return;
    const pid_t writer = fork();
    if (writer < 0) std::perror("tracecup: error: cannot write the history");
    writers_ += writer > 0 ? 1 : 0;
    if (writer != 0) return;
    connections_.clear();
    listener_ = {};
    options_.writeHistory(*cause);
    _exit(0);
  }

  watch::Socket listener_;
  const KeeperOptions& options_;
  Histories histories_;
  Alarm alarm_{histories_};
  std::list<Connection> connections_;
  std::optional<Capture> capture_;
  int writers_ = 0;
  bool hasSeenTool_ = false;
  bool hasEnded_ = false;
  bool isAbandoned_ = false;
  uint32_t leftBehind_ = 0;
};

// A signal to the whole job must leave it to write, and it must keep no pipe of the launcher's
// open.
void detach(int listener) {
  setsid();
  prctl(PR_SET_NAME, "tracecup-keeper");
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGUSR1, SIGUSR2})
    std::signal(signal, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  std::vector<int> inherited;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd"))
    inherited.push_back(std::stoi(entry.path().filename()));
  for (const int each : inherited) {
    if (each > STDERR_FILENO && each != listener) close(each);
  }
  silence(STDIN_FILENO);
  silence(STDOUT_FILENO);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace

void startKeeper(watch::Socket listener, const KeeperOptions& options) {
  const pid_t keeper = fork();
  if (keeper < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (keeper != 0) return;
  try {
    detach(listener.descriptor());
    Keeper(std::move(listener), options).run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tracecup: error: the history is lost: %s\n", error.what());
  }
  _exit(0);
}

}  // namespace tracecup::cli
