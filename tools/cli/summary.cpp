#include "cli/summary.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <vector>

#include "base/format.h"
#include "trace/format.h"
#include "trace/reader.h"

namespace tracecup::cli {
namespace {

namespace category = trace::category;

constexpr size_t kMostRows = 20;
constexpr size_t kLongestName = 90;

template <size_t Size>
std::string scaled(double value, double step, const std::array<const char*, Size>& units) {
  size_t unit = 0;
  for (; unit + 1 < Size && value >= step; ++unit) value /= step;
  return formatted("{:.{}f} {}", value, unit == 0 ? 0 : 2, units[unit]);
}

std::string duration(uint64_t nanoseconds) {
  return scaled(static_cast<double>(nanoseconds), 1000, std::array{"ns", "us", "ms", "s"});
}

std::string size(uint64_t bytes) {
  return scaled(static_cast<double>(bytes), 1024, std::array{"B", "KiB", "MiB", "GiB", "TiB"});
}

// Names come from the program, and must not be able to drive the terminal.
std::string printable(std::string_view name) {
  std::string text(name.substr(0, kLongestName));
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return name.size() > kLongestName ? text + "..." : text;
}

class Table {
 public:
  Table(const char* title, const char* detailTitle) : title_(title), detailTitle_(detailTitle) {}

  bool isEmpty() const { return rows_.empty(); }

  void add(const trace::Event& event, const std::string& shape = "") {
    auto found = rows_.find(event.name);
    if (found == rows_.end()) found = rows_.emplace(event.name, Row{.shape = shape}).first;
    Row& row = found->second;
    ++row.count;
    row.bytes += event.argument<uint64_t>("bytes");
    if (row.shape != shape) row.shape = "various";
    if (event.end == 0) return;
    ++row.timed;
    row.time += event.end - event.start;
    total_ += event.end - event.start;
  }

  std::string text() const {
    if (rows_.empty()) return "";
    std::vector<std::pair<std::string, Row>> sorted(rows_.begin(), rows_.end());
    std::stable_sort(sorted.begin(), sorted.end(),
                     [](const auto& a, const auto& b) { return a.second.time > b.second.time; });
    sorted.resize(std::min(sorted.size(), kMostRows));
    size_t width = detailTitle_.size();
    for (const auto& [name, row] : sorted) width = std::max(width, row.detail().size());

    const auto line = [&](auto time, auto share, auto count, auto mean, auto detail, auto name) {
      return formatted("{:>11} {:>6} {:>8} {:>11}  {:<{}}{}\n", time, share, count, mean, detail,
                       width == 0 ? 0 : width + 2, name);
    };
    std::string out = title_ + "\n" + line("Time", "Share", "Count", "Mean", detailTitle_, "Name");
    for (const auto& [name, row] : sorted) {
      const double share =
          100 * static_cast<double>(row.time) / static_cast<double>(std::max<uint64_t>(total_, 1));
      out += line(duration(row.time), formatted("{:.1f}%", share), row.count,
                  row.timed != 0 ? duration(row.time / row.timed) : "-", row.detail(),
                  printable(name));
    }
    if (rows_.size() > kMostRows)
      out += formatted("  and {} more in the trace\n", rows_.size() - kMostRows);
    return out + "\n";
  }

 private:
  struct Row {
    uint64_t count = 0;
    uint64_t timed = 0;
    uint64_t time = 0;
    uint64_t bytes = 0;
    std::string shape;

    std::string detail() const { return bytes != 0 ? size(bytes) : shape; }
  };

  std::string title_;
  std::string detailTitle_;
  std::map<std::string, Row, std::less<>> rows_;
  uint64_t total_ = 0;
};

class Summary {
 public:
  void add(uint32_t processId, const trace::Event& event) {
    if (event.category == category::kKernel) {
      kernels_.add(event, event.argument<std::string>("grid") + " / " +
                              event.argument<std::string>("block"));
    } else if (event.category == category::kCopy || event.category == category::kMemset) {
      copies_.add(event);
    } else if (event.category == category::kRuntime || event.category == category::kDriver) {
      calls_.add(event);
    } else if (event.category == category::kDiagnostic) {
      diagnose(event.argument<std::string>("severity"), event.name,
               event.argument<uint64_t>("count"));
    } else if (event.name == trace::kProcessBegan) {
      unfinished_.insert(processId);
    } else if (event.name == trace::kProcessEnded) {
      unfinished_.erase(processId);
    }
  }

  void diagnose(std::string_view severity, std::string_view message, uint64_t count = 1) {
    diagnostics_[formatted("{}: {}", severity, message)] += count;
  }

  std::string text() {
    if (!unfinished_.empty()) {
      diagnose("warning",
               "a process was killed, skipped its exit handlers or is still running, so its last "
               "quarter of a second and its diagnostics are missing",
               unfinished_.size());
    } else if (calls_.isEmpty() && diagnostics_.empty()) {
      diagnose("warning", formatted("the trace is empty: {}", trace::kWhyEmpty));
    }
    std::string out = kernels_.text() + copies_.text() + calls_.text();
    out += diagnostics_.empty() ? "Diagnostics: none\n" : "Diagnostics\n";
    for (const auto& [message, count] : diagnostics_) {
      out += formatted("  {}{}\n", message, count > 1 ? formatted(" ({} times)", count) : "");
    }
    return out + "\n";
  }

 private:
  Table kernels_{"Kernels", "Grid / block"};
  Table copies_{"Copies and memsets", "Size"};
  Table calls_{"API calls", ""};
  std::map<std::string, uint64_t> diagnostics_;
  std::set<uint32_t> unfinished_;
};

}  // namespace

std::string summarise(const std::string& tracePath) {
  Summary summary;
  try {
    trace::readTrace(tracePath, [&](uint32_t processId, const trace::Event& event) {
      summary.add(processId, event);
    });
  } catch (const trace::ReadError& error) {
    summary.diagnose("error", error.what());
  }
  return summary.text();
}

}  // namespace tracecup::cli
