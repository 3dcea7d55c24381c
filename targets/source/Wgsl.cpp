#include "targets/source/Wgsl.h"

namespace nnc::source {
namespace {

constexpr StringLiteral kInfinity = R"(fn infinity() -> f32 {
  var bits = 0x7f800000u;
  return bitcast<f32>(bits);
})";

constexpr StringLiteral kNan = R"(fn nan() -> f32 {
  var bits = 0x7fc00000u;
  return bitcast<f32>(bits);
})";

constexpr StringLiteral kAtRunTime = "fn at_run_time(bits: u32) -> u32 { return bits; }";

constexpr StringLiteral kIsNan =
    "fn is_nan(x: f32) -> bool { return (bitcast<u32>(x) & 0x7fffffffu) > 0x7f800000u; }";

constexpr StringLiteral kCopySign = R"(fn copy_sign(x: f32, y: f32) -> f32 {
  return bitcast<f32>((bitcast<u32>(x) & 0x7fffffffu) | (bitcast<u32>(y) & 0x80000000u));
})";

} // namespace

Spellings wgslSpellings() {
  return {
      .real = "f32",
      .word = "u32",
      .signedWord = "i32",
      .truth = "bool",
      .declarations = {.constant = "let {1} = {2};",
                       .variable = "var {1} = {2};",
                       .guarded = "var {1} = {0}(); if ({3}) {{ {1} = {2}; }"},
      .loop = "for (var $0 = $1; $0 < $2; $0 += $3)",
      .signedLoop = "for (var $0 = $1; i32($0) < $2; $0 += $3)",
      .barrier = "workgroupBarrier();",
      .shuffle = "subgroupShuffleXor($0, $1)",
      .infinity = {"infinity()", kInfinity},
      .nan = {"nan()", kNan},
      .atRunTime = {"at_run_time($0)", kAtRunTime},
      .select = "select($2, $1, $0)",
      .toReal = "f32($0)",
      .toWord = "u32($0)",
      .toSignedWord = "i32($0)",
      .realFromBits = "bitcast<f32>($0)",
      .bitsOfReal = "bitcast<u32>($0)",
      .halfFromBits = "unpack2x16float($0).x",
      .isNan = {"is_nan($0)", kIsNan},
      .abs = "abs($0)",
      .copySign = {"copy_sign($0, $1)", kCopySign},
      .minNumber = "min($0, $1)",
      .maxNumber = "max($0, $1)",
      .roundEven = "round($0)",
      .exp2 = "exp2($0)",
      .log2 = "log2($0)",
      .rsqrt = "inverseSqrt($0)",
      .multiplyAdd = "fma($0, $1, $2)",
      .exactMultiplyAdd = "fma($0, $1, $2)",
  };
}

} // namespace nnc::source
