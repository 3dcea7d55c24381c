// The weights of the cost model's terms. tools/bench/calibrate rewrites the numbers.
#pragma once

#include <cstdint>

namespace nnc::fusion::calibration {

enum Bound : uint8_t { Fixed, Chain, Issue, Matrix, Special, Shared, Cache, Memory, kBounds };

/// Their drivers make different code of the same kernel.
enum Api : uint8_t { Cuda, Vulkan, kApis };

struct Term {
  Bound bound;
  const char *name;
  double weights[kApis];
};

/// The p of the norm: 1 would add the bounds up, and infinity take the largest.
constexpr double kOverlap[kApis] = {0.951, 0.88};

/// In the order of `termsOf`. Each counts cycles, or events whose weight is their cycles.
constexpr Term kTerms[] = {
    {Fixed, "launch", {0.352, 1.09}},
    {Fixed, "length of code", {1.17, 1.42}},
    {Chain, "instructions of a thread", {0.00708, 0.115}},
    {Chain, "instructions", {0.00585, 0.0353}},
    {Chain, "special functions", {1.07, 0.223}},
    {Chain, "subgroup multiply-adds", {0.601, 0.18}},
    {Chain, "warpgroup multiply-adds", {0.0252, 0.11}},
    {Chain, "shared bytes", {0.0126, 0.0314}},
    {Chain, "cache lines", {0.196, 0.0531}},
    {Chain, "scattered loads", {1.41, 1.14}},
    {Chain, "loaded bytes", {0.194, 0.202}},
    {Chain, "copied bytes", {0.00855, 0.0456}},
    {Chain, "reread bytes", {0.0205, 0.186}},
    {Chain, "operand bytes", {0.223, 0.175}},
    {Chain, "stored bytes", {0.959, 2.24}},
    {Chain, "barriers", {49.4, 62.8}},
    {Chain, "loads", {251, 178}},
    {Chain, "pipelined loads", {441, 181}},
    {Chain, "staged loads", {400, 111}},
    {Chain, "matmuls", {68, 42}},
    {Chain, "spills", {7.3, 4.07}},
    {Chain, "subgroup multiply-adds in uncached code", {16.3, 20}},
    {Issue, "instructions", {0.152, 0.202}},
    {Issue, "subgroup multiply-adds", {0.0543, 0.0899}},
    {Matrix, "subgroup multiply-adds", {0.121, 0.869}},
    {Matrix, "warpgroup multiply-adds", {0.373, 0.295}},
    {Matrix, "bytes copied in parts of lines", {0.21, 0.01}},
    {Special, "special functions", {0.205, 0.199}},
    {Shared, "shared bytes", {0.428, 0.381}},
    {Shared, "cache lines", {0.242, 0.101}},
    {Shared, "scattered loads", {0.506, 2.44}},
    {Cache, "loaded bytes", {1.11, 0.584}},
    {Cache, "copied bytes", {0.00774, 0.0926}},
    {Cache, "reread bytes", {0.0422, 0.372}},
    {Cache, "operand bytes", {0.169, 0.168}},
    {Cache, "stored bytes", {0.76, 0.648}},
    {Cache, "scattered loads", {0.303, 0.904}},
    {Cache, "atomics", {0.68, 0.892}},
    {Memory, "bytes that fit the cache", {0.171, 0.204}},
    {Memory, "bytes beyond the cache", {0.69, 0.805}},
};

} // namespace nnc::fusion::calibration
