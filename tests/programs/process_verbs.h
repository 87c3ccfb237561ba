// The verbs of annotated.cpp that make no CUDA call: the ways of ending, signals and descriptors.
#pragma once

#include <functional>
#include <map>
#include <string>

using Verbs = std::map<std::string, std::function<void()>>;

// `word` points at the present verb, and is moved over that one's arguments.
void addProcessVerbs(Verbs& verbs, char**& word);
