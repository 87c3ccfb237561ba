// What a program may do with a graph that it has instantiated. Whether the driver allows each is
// only noted: the test compares that with a process that has no library.
#include "programs/graphs/subject.h"

namespace tracecup::graphs {
namespace {

void look(Subject& s) {
  s.sample.view("instantiated");
  s.measure("looked at");
  s.session.stop();
  s.sample.view("after a profile");
  s.instantiateAgain();
}

void duplicate(Subject& s) {
  s.tryCloning("clone", s.sample.graph.get());
  s.tryInstantiating("second instantiation", s.sample.graph.get());
}

void updateFromItself(Subject& s) {
  note("set", cudaGraphKernelNodeSetParams(s.sample.first, Call({1, 40, 3}).params()));
  s.update("update", s.sample);
}

void updateFromEqual(Subject& s) { s.update("update", Sample(s.sample.kind)); }

void updateFromInstantiated(Subject& s) {
  const Sample larger(s.sample.kind, 4);
  launchAndWait(instantiate(larger.graph.get()).get());
  s.update("update", larger);
}

void failToUpdate(Subject& s) {
  Sample longer(s.sample.kind, 4);
  longer.chain.kernel({11, 10});
  s.update("update", longer);
  // These have the same shape, so the driver names the node that differs.
  Sample other(s.sample.kind, 4);
  Sample swapped(s.sample.kind, 4);
  other.chain.kernel({11, 10});
  swapped.chain.memset(512);
  Subject second{s.session, std::move(other)};
  second.update("update of a node's type", swapped);
  second.measure("after the failure");
}

void setChild(Subject& s) {
  const Graph larger(twoLevels(4).graph());
  note("set",
       cudaGraphExecChildGraphNodeSetParams(s.executable.get(), s.sample.child, larger.get()));
  noteView("given", larger.get());
  const Graph shorter(Chain().kernel({2, 20}).graph());
  note("set another shape",
       cudaGraphExecChildGraphNodeSetParams(s.executable.get(), s.sample.child, shorter.get()));
}

void setNodes(Subject& s) {
  cudaGraphExec_t executable = s.executable.get();
  note("set",
       cudaGraphExecKernelNodeSetParams(executable, s.sample.first, Call({1, 40, 3}).params()));
  note("set middle",
       cudaGraphExecKernelNodeSetParams(executable, s.sample.middle, Call({4, 15, 2}).params()));
  check(cudaGraphUpload(executable, gpu().stream));
}

void disableNodes(Subject& s) {
  for (const unsigned wanted : {0, 1}) {
    const std::string label = wanted == 0 ? "disabled" : "enabled";
    for (const auto& [name, node] : {std::pair{" first", s.sample.first},
                                     {" middle", s.sample.middle},
                                     {" sink", s.sample.sink}}) {
      unsigned state = 2;
      note(label + name, cudaGraphNodeSetEnabled(s.executable.get(), node, wanted));
      note(label + name + " asked", cudaGraphNodeGetEnabled(s.executable.get(), node, &state));
      note(label + name + " state", std::to_string(state));
    }
    check(cudaGraphUpload(s.executable.get(), gpu().stream));
    s.measure(label);
  }
}

void grow(Subject& s) {
  s.sample.chain.kernel({11, 10});
  if (s.sample.body != nullptr) Chain(s.sample.body).kernel({12, 20});
  s.sample.view("grown");
  s.measure("as instantiated");
  s.instantiateAgain();
}

void destroyNode(Subject& s) {
  note("destroy sink", cudaGraphDestroyNode(s.sample.sink));
  note("destroy first", cudaGraphDestroyNode(s.sample.first));
  if (s.sample.body != nullptr) note("destroy middle", cudaGraphDestroyNode(s.sample.middle));
  s.sample.view("shrunk");
  s.measure("as instantiated");
  s.instantiateAgain();
}

void removeEdge(Subject& s) {
  for (const char* label : {"remove", "remove again"})
    note(label, cudaGraphRemoveDependencies(s.sample.graph.get(), &s.sample.fork, &s.sample.sink,
                                            nullptr, 1));
  s.sample.view("loosened");
  s.measure("as instantiated");
  s.instantiateAgain();
}

void reuseChild(Subject& s) {
  cudaGraph_t child = nullptr;
  check(cudaGraphChildGraphNodeGetGraph(s.sample.child, &child));
  s.tryCloning("clone", child);
  const Graph parent(Chain().graph());
  cudaGraphNode_t node = nullptr;
  if (!note("embed", cudaGraphAddChildGraphNode(&node, parent.get(), nullptr, 0, child))) return;
  noteView("new parent", parent.get());
  s.tryInstantiating("new parent instantiated", parent.get());
}

// Without the flag, a launch is refused while the last one's allocation lives.
void autoFree(Session& session) {
  for (const unsigned flags : {0U, unsigned{cudaGraphInstantiateFlagAutoFreeOnLaunch}}) {
    const std::string label = flags == 0 ? "without" : "with";
    Chain chain;
    void* memory = chain.kernel({1, 10}).allocate(1024);
    const Executable executable = finish(chain.memset(1024, memory).kernel({2, 20}), flags);
    unsigned long long kept = 0;
    check(cudaGraphExecGetFlags(executable.get(), &kept));
    note(label + " flags", std::to_string(kept));
    launchAndWait(executable.get());
    session.start();
    session.observe(label, [&] {
      for (const char* turn : {" second", " third"})
        note(label + turn, cudaGraphLaunch(executable.get(), gpu().stream));
    });
    int value = 0;
    note(label + " read", cudaMemcpy(&value, memory, sizeof value, cudaMemcpyDeviceToHost));
    note(label + " value", std::to_string(value));
    note(label + " free", cudaFree(memory));
  }
}

}  // namespace

void addAbilities(Situations& situations) {
  const std::map<std::string, Kind> kinds{{"plain", Kind::kPlain},
                                          {"memory", Kind::kMemory},
                                          {"conditional", Kind::kConditional},
                                          {"updatable", Kind::kUpdatable}};
  const std::map<std::string, void (*)(Subject&)> actions{
      {"look", look},
      {"duplicate", duplicate},
      {"update_from_itself", updateFromItself},
      {"update_from_equal", updateFromEqual},
      {"update_from_instantiated", updateFromInstantiated},
      {"fail_to_update", failToUpdate},
      {"set_child", setChild},
      {"set_nodes", setNodes},
      {"disable_nodes", disableNodes},
      {"grow", grow},
      {"destroy_node", destroyNode},
      {"remove_edge", removeEdge},
      {"reuse_child", reuseChild}};
  for (const auto& kind : kinds) {
    for (const auto& action : actions) {
      situations[action.first + "/" + kind.first] = [kind, action](Session& session) {
        Subject subject{session, Sample(kind.second)};
        launchAndWait(subject.executable.get());
        action.second(subject);
        subject.measure("at last");
        subject.sample.view("at last");
      };
    }
  }
  situations["auto_free"] = autoFree;
}

}  // namespace tracecup::graphs
