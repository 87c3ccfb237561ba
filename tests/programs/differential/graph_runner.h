// Runs programs as graphs.
#pragma once

#include <map>
#include <memory>

#include "programs/differential/graph_builder.h"

namespace tracecup::differential {

// A program's traced run must follow an untraced one, which prepares what is to precede tracing.
class GraphRunner : public Runner {
 public:
  void startRecords() override;
  void stopRecords() override;
  // A call that fails is that program's mismatch.
  Run run(const Program& program, bool isTraced) override;

 private:
  void submit(const Program& program, size_t index) override;
  void addRecords(const Program& program, uint64_t origin, Run& run) override;

  Run attempt(const Program& program, bool isTraced);
  void rehearse(const Program& program);

  // By seed.
  std::map<uint32_t, std::unique_ptr<GraphBuilder>> graphs_;
};

}  // namespace tracecup::differential
