#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "base/per_process.h"
#include "base/text/printable.h"

namespace tracecup {
namespace {

// spdlog's own console lock is a static that a forked child could inherit while it is held.
struct ConsoleLock {
  using mutex_t = std::mutex;
  static mutex_t& mutex() { return perProcess<ConsoleLock>().value; }
  mutex_t value;
};

struct Log {
  Log() {
    logger.set_pattern("%n: %l: %v");
    logger.set_level(spdlog::level::warn);
    const char* variable = secure_getenv("TRACECUP_LOG");
    const std::string wanted = variable != nullptr ? variable : "";
    if (wanted == "debug" || wanted == "warning" || wanted == "error" || wanted == "off") {
      logger.set_level(spdlog::level::from_str(wanted));
    } else if (!wanted.empty()) {
      logger.warn("TRACECUP_LOG={} is not one of debug, warning, error and off; using warning",
                  wanted);
    }
  }

  spdlog::logger logger{"tracecup", std::make_shared<spdlog::sinks::stderr_sink<ConsoleLock>>()};
};

spdlog::level::level_enum levelOf(Severity severity) {
  if (severity == Severity::kError) return spdlog::level::err;
  return severity == Severity::kDebug ? spdlog::level::debug : spdlog::level::warn;
}

}  // namespace

void log(Severity severity, std::string_view message) {
  spdlog::logger& logger = perProcess<Log>().logger;
  if (severity == Severity::kUrgentWarning && logger.level() == spdlog::level::err) {
    const std::string text = printable(message);
    return logger.sinks()[0]->log({logger.name(), spdlog::level::warn, text});
  }
  logger.log(levelOf(severity), "{}", printable(message));
}

}  // namespace tracecup
