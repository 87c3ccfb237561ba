// A scenario is an ordinary CUPTI client. It prints an account of what the library told it, with
// everything that varies from run to run, or from GPU to GPU, taken out.
#pragma once

#include <cupti.h>

#include <functional>
#include <initializer_list>
#include <string>
#include <type_traits>

namespace conformance {

// Makes a scenario known under a name.
struct Scenario {
  Scenario(const char* name, void (*run)());
};

void recordKinds(std::initializer_list<CUpti_ActivityKind> kinds);
CUpti_SubscriberHandle watchDomains(std::initializer_list<CUpti_CallbackDomain> domains);
void watchResources(CUpti_SubscriberHandle subscriber,
                    std::initializer_list<CUpti_CallbackIdResource> ids);

// Runs inside each API callback, if set.
inline std::function<void(const CUpti_CallbackData&)> onApiCallback;

// Adds a line to the present step's account.
void note(const std::string& line);

// Prints the callbacks and records that `action` causes, and its result.
void runStep(const std::string& title, const std::function<int()>& action);

// Stops the scenario if set-up fails.
void require(int result, const char* what);

}  // namespace conformance

#define STEP(...) conformance::runStep(#__VA_ARGS__, [&] { return static_cast<int>(__VA_ARGS__); })
#define REQUIRE(...) conformance::require(static_cast<int>(__VA_ARGS__), #__VA_ARGS__)
