// What the library keeps for one of the program's executable graphs, to trace its nodes.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "activity/graph_nodes.h"
#include "intercept/launch_order.h"
#include "model/blueprint.h"
#include "timing/twin.h"

namespace tracecup::intercept {

// Set if a function that changes graphs or executables could not be patched.
inline constinit std::atomic<bool> graphUpdatesAreUnwatched = false;

// Whatever fails here costs only the nodes' records: the graph is then timed as a whole.
class Executable {
 public:
  // For one that is older than the library.
  explicit Executable(CUgraphExec handle);
  // For one that has just been instantiated. Follow it with replace(), for that same source.
  Executable(CUgraphExec handle, CUgraph source, unsigned long long flags);
  ~Executable();
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;

  CUgraphExec handle() const { return handle_; }
  uint32_t id() const { return id_; }

  // The graph that callbacks show for it, with its ids. Null if there is none.
  const model::Blueprint* standIn();

  // These follow a call that has succeeded. The first returns the node's index, if it is known.
  std::optional<size_t> setParams(CUgraphNode sourceNode, const CUgraphNodeParams& params);
  void setEnabled(CUgraphNode sourceNode, bool enabled);
  // This one only notes the graph, which must stay as it is until catchUp() or adopt().
  void replace(model::GraphVersion source);

  // Copies the graph that replace() has noted, if any.
  void catchUp();
  // For a graph that the program is destroying. True if it is the noted one, which is now ours.
  bool adopt(CUgraph graph);

  // True if it had one. The next traced launch makes another.
  bool dropTwin();
  void dropTwinIn(const model::Context& context);
  // Call before a module is unloaded.
  void release(model::ModuleHandle module);
  // For an update whose meaning we do not know.
  void stopFollowing(const std::string& cause);

  // Launches the twin in its place, just after calling `begin`. Null, with a diagnostic, if nothing
  // was launched.
  std::unique_ptr<activity::GraphNodes> launchTwin(timing::ContextTimer& timer, CUstream stream,
                                                   const std::function<void()>& begin);
  // Call before the executable itself is launched.
  void awaitTwin(CUstream stream);

 private:
  template <typename Change>
  void follow(Change change);
  template <typename Change>
  void passToTwin(Change change);
  void catchUpLocked();
  void giveUp(const std::string& cause);
  void forgetStandIn();
  void prepareTwin(timing::ContextTimer& timer);
  void describeChangedNodes(const model::Context& context);

  CUgraphExec handle_;
  uint32_t id_;
  unsigned long long flags_ = 0;

  std::mutex mutex_;
  std::optional<model::Blueprint> blueprint_;
  std::string obstacle_ = "it was instantiated before tracecup was loaded";
  bool standInIsKnown_ = false;
  // The latest update, while the blueprint lacks it.
  model::GraphVersion noted_;
  driver::OwnGraph adopted_;

  std::optional<timing::Twin> twin_;
  LaunchOrder order_;
  bool twinIsStale_ = true;
  // Unfinished launches share it, so a change makes a new one.
  std::shared_ptr<const activity::NodeRecords> records_;
  std::vector<bool> changed_;
  bool anyChanged_ = false;
};

}  // namespace tracecup::intercept
