// Graphs that the driver cannot clone. Neighbours differ in length, so a misplaced time shows.
#include "programs/graphs/chain.h"

namespace tracecup::graphs {
namespace {

constexpr int kLaunches = 4;
constexpr size_t kCopy = 2048;
constexpr size_t kMemset = 1024;

void withMemory(Chain& chain) {
  void* memory = chain.allocate(kScratchBytes);
  chain.memset(kMemset, memory);
  const Chain branch = Chain(chain).kernel({3, 40});
  chain.kernel({4, 15}).child(Chain().kernel({5, 30})).join(branch);
  chain.copy(kCopy, gpu().target, memory).free(memory);
}

void withIf(Chain& chain) {
  chain.choose(3, cudaGraphCondTypeIf, 1, 2)[0].kernel({4, 30}).memset(kMemset).kernel({5, 15});
}

// The conditions are 0, 1, 2 and 0.
void withElse(Chain& chain) {
  std::vector<Chain> bodies = chain.choose(3, cudaGraphCondTypeIf, 2, 3);
  bodies[0].kernel({4, 30}).memset(kMemset);
  bodies[1].copy(kCopy).kernel({5, 15}).kernel({6, 45});
}

// The fourth launch takes no body.
void withSwitch(Chain& chain) {
  std::vector<Chain> bodies = chain.choose(3, cudaGraphCondTypeSwitch, 3, 4);
  bodies[0].kernel({4, 30});
  bodies[1].child(Chain().kernel({5, 15}).copy(kCopy));
  bodies[2].memset(kMemset).kernel({6, 45});
}

void withWhile(Chain& chain) {
  chain.loop(3, 5, [](Chain& body) {
    body.kernel({5, 30}).copy(kCopy);
    body.child(Chain().kernel({6, 15}).child(Chain().kernel({7, 45}))).memset(kMemset);
  });
}

void withForkedBody(Chain& chain) {
  chain.loop(3, 5, [](Chain& body) {
    const Chain branch = Chain(body).kernel({5, 60});
    body.kernel({6, 15}).kernel({7, 25}).join(branch);
  });
}

void withNesting(Chain& chain) {
  chain.loop(3, 3, [](Chain& outer) {
    outer.loop(5, 4, [](Chain& inner) { inner.child(Chain().kernel({7, 15})).memset(kMemset); });
    outer.choose(8, cudaGraphCondTypeIf, 1, 2)[0].copy(kCopy).kernel({9, 30});
  });
}

void withTwoLoopsAtOnce(Chain& chain) {
  Chain branch = chain;
  branch.loop(3, 7, [](Chain& body) { body.kernel({5, 15}); });
  chain.loop(6, 3, [](Chain& body) { body.kernel({8, 45}); });
  chain.join(branch);
}

void withUpdatableNode(Chain& chain) {
  cudaGraphDeviceNode_t handle = nullptr;
  chain.updatableKernel({3, 30}, &handle).copy(kCopy).kernel({4, 15});
}

void acrossProfiles(Session& session, void (*fill)(Chain&), bool keepsGraph) {
  Chain chain;
  fill(chain.kernel({1, 10}));
  Graph graph(chain.kernel({2, 20}).graph());
  const Executable executable = instantiate(graph.get());
  if (!keepsGraph) graph.reset();
  session.measure("first", executable.get(), kLaunches);
  session.stop();
  session.observe("between", [&] { launch(executable.get(), kLaunches); });
  session.measure("second", executable.get(), kLaunches);
  session.stop();
  session.measure("third", executable.get(), kLaunches);
}

void longLoop(Session& session) {
  Chain chain;
  chain.loop(1, kMostTurns, [](Chain& body) { body.kernel({3, 8}); });
  session.measure("loop", finish(chain).get());
}

void changeOnDevice(DeviceUpdate update) {
  void* argument = &update;
  check(cudaLaunchKernel(updatingKernel(), 1, 1, &argument, 0, gpu().stream));
  check(cudaDeviceSynchronize());
}

// Each change is next used on the other side of a profile's start or end.
void deviceUpdates(Session& session) {
  cudaGraphDeviceNode_t node = nullptr;
  const Graph graph(
      Chain().kernel({1, 10}).updatableKernel({2, 30}, &node).kernel({3, 20}).graph());
  const Executable executable = instantiate(graph.get());
  const auto unprofiled = [&](const char* label) {
    session.stop();
    session.observe(label, [&] { launch(executable.get()); });
  };
  check(cudaGraphUpload(executable.get(), gpu().stream));
  changeOnDevice({node, 10, true});
  session.measure("changed before", executable.get());
  changeOnDevice({node, 100, true});
  unprofiled("changed during");
  session.measure("kept", executable.get());
  changeOnDevice({node, 100, false});
  unprofiled("disabled");
  session.measure("still disabled", executable.get());
  changeOnDevice({node, 1000, true});
  session.measure("enabled", executable.get());
}

void forDeviceLaunch(Session& session) {
  const Executable executable =
      finish(Chain().kernel({1, 100}).kernel({2, 200}), cudaGraphInstantiateFlagDeviceLaunch);
  check(cudaGraphUpload(executable.get(), gpu().stream));
  session.measure("whole", executable.get(), kLaunches);
}

}  // namespace

void addKinds(Situations& situations) {
  const std::map<std::string, void (*)(Chain&)> kinds{{"memory", withMemory},
                                                      {"if", withIf},
                                                      {"else", withElse},
                                                      {"switch", withSwitch},
                                                      {"while", withWhile},
                                                      {"forked_body", withForkedBody},
                                                      {"nested", withNesting},
                                                      {"two_loops", withTwoLoopsAtOnce},
                                                      {"updatable", withUpdatableNode}};
  for (const auto& kind : kinds) {
    for (const bool keeps : {false, true}) {
      situations[kind.first + (keeps ? "/kept" : "/destroyed")] =
          [fill = kind.second, keeps](Session& session) { acrossProfiles(session, fill, keeps); };
    }
  }
  situations["long_loop"] = longLoop;
  situations["device_updates"] = deviceUpdates;
  situations["device_launch"] = forDeviceLaunch;
}

}  // namespace tracecup::graphs
