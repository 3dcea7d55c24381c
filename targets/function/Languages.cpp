// Shader compilers may assume that there is no NaN, so each language looks for one in the bits.

#include "targets/function/Languages.h"

#include "targets/source/Wgsl.h"

#include "llvm/Support/FormatVariadic.h"

namespace nnc::function {
namespace {

using llvm::formatv;
using source::Spellings;

/// An instruction has at most 65,535 words, and a compiler may not check that.
constexpr int64_t kLongestSpirvConstant = 65532;

/// What all but WGSL have in common.
Spellings likeC() {
  return {.real = "float",
          .word = "uint",
          .signedWord = "int",
          .truth = "bool",
          .declarations = {.constant = "{0} {1} = {2};", .variable = "{0} {1} = {2};"},
          .loop = "for (uint $0 = $1; $0 < $2; $0 += $3)",
          .select = "$0 ? $1 : $2",
          .toReal = "float($0)",
          .toWord = "uint($0)",
          .toSignedWord = "int($0)",
          .abs = "abs($0)",
          .exp2 = "exp2($0)",
          .log2 = "log2($0)",
          .rsqrt = "rsqrt($0)",
          .multiplyAdd = "$0 * $1 + $2",
          .both = "&&",
          .either = "||"};
}

//===--- GLSL ---===//

constexpr StringLiteral kGlslIsNan =
    "bool is_nan(float x) { return (floatBitsToUint(x) & 0x7fffffffu) > 0x7f800000u; }";

constexpr StringLiteral kGlslCopySign = R"(float copy_sign(float x, float y) {
  return uintBitsToFloat((floatBitsToUint(x) & 0x7fffffffu) | (floatBitsToUint(y) & 0x80000000u));
})";

constexpr StringLiteral kGlslExactFma = R"(float exact_fma(float a, float b, float c) {
#if __VERSION__ >= 400 || __VERSION__ == 320
  precise float sum = fma(a, b, c);
  return sum;
#else
  return a * b + c;
#endif
})";

// OpenGL has no sets.
std::string inGlsl(Binding binding) {
  return (binding.set ? formatv("set = {0}, ", *binding.set).str() : "") +
         formatv("binding = {0}", binding.number).str();
}

Language glsl() {
  Spellings spell = likeC();
  spell.infinity = "uintBitsToFloat(0x7f800000u)";
  spell.nan = "uintBitsToFloat(0x7fc00000u)";
  spell.realFromBits = "uintBitsToFloat($0)";
  spell.bitsOfReal = "floatBitsToUint($0)";
  spell.halfFromBits = "unpackHalf2x16($0).x";
  spell.isNan = {"is_nan($0)", kGlslIsNan};
  spell.copySign = {"copy_sign($0, $1)", kGlslCopySign};
  spell.roundEven = "roundEven($0)";
  spell.rsqrt = "inversesqrt($0)";
  spell.exactMultiplyAdd = {"exact_fma($0, $1, $2)", kGlslExactFma};
  spell.hasHexFloats = false;
  return {.name = "glsl",
          .spellings = spell,
          .header = "void {0}({1})",
          .input = "{0} {1}[{2}]",
          .output = "out {0} {1}[{2}]",
          .word = "{0} {1}",
          .local = "{0} {1}[{2}];",
          .table = "const {0} {1}[{2}] = {0}[{2}]({3});",
          .longestTable = kLongestSpirvConstant,
          .bind = [](StringRef type, StringRef name, Binding binding) -> std::string {
            return formatv("layout(std430, {0}) readonly buffer {1}_block {{ {2} {1}[]; };",
                           inGlsl(binding), name, type);
          },
          .halves = Halves{"f16vec2", "f16vec2($0, $1)", "unpackFloat2x16($0)", "fma($0, $1, $2)",
                           "#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require"},
          .textures = Textures{[](StringRef name, Binding binding) -> std::string {
                                 return formatv("layout({0}) uniform highp sampler2DArray {1};",
                                                inGlsl(binding), name);
                               },
                               1, "texelFetch({0}, ivec3($0, $1, $2), 0)",
                               "textureLod({0}, vec3($0, $1, $2), 0.0)"}};
}

//===--- WGSL ---===//

std::string inWgsl(Binding binding) {
  return formatv("@group({0}) @binding({1})", binding.set.value_or(0), binding.number);
}

Language wgsl() {
  return {.name = "wgsl",
          .spellings = source::wgslSpellings(),
          .header = "fn {0}({1})",
          .input = "{1}: array<{0}, {2}>",
          .output = "{1}: ptr<function, array<{0}, {2}>>",
          .word = "{1}: {0}",
          .local = "var {1}: array<{0}, {2}>;",
          // A compiler may copy a `const` array each time that a loop indexes it.
          .table = "var<private> {1} = array<{0}, {2}>({3});",
          .outputArray = "(*{1})",
          .longestTable = kLongestSpirvConstant,
          .bind = [](StringRef type, StringRef name, Binding binding) -> std::string {
            return formatv("{0} var<storage, read> {1}: array<{2}>;", inWgsl(binding), name, type);
          },
          .halves = Halves{"vec2h", "vec2h(vec2f($0, $1))", "vec2h(unpack2x16float($0))",
                           "fma($0, $1, $2)", "", "'enable f16;' at the top of the module"},
          .textures = Textures{[](StringRef name, Binding binding) -> std::string {
                                 return formatv("{0} var {1}: texture_2d_array<f32>;\n"
                                                "{2} var {1}_sampler: sampler;",
                                                inWgsl(binding), name,
                                                inWgsl({binding.set, binding.number + 1}));
                               },
                               2, "textureLoad({0}, vec2u($0, $1), $2, 0)",
                               "textureSampleLevel({0}, {0}_sampler, vec2f($0, $1), $2, 0.0)"}};
}

//===--- MSL ---===//

constexpr StringLiteral kMslIsNan =
    "bool is_nan(float x) { return (as_type<uint>(x) & 0x7fffffffu) > 0x7f800000u; }";

constexpr StringLiteral kMslCopySign = R"(float copy_sign(float x, float y) {
  return as_type<float>((as_type<uint>(x) & 0x7fffffffu) | (as_type<uint>(y) & 0x80000000u));
})";

Language msl() {
  Spellings spell = likeC();
  spell.infinity = "as_type<float>(0x7f800000u)";
  spell.nan = "as_type<float>(0x7fc00000u)";
  spell.realFromBits = "as_type<float>($0)";
  spell.bitsOfReal = "as_type<uint>($0)";
  spell.halfFromBits = "float(as_type<half>(ushort($0)))";
  spell.isNan = {"is_nan($0)", kMslIsNan};
  spell.copySign = {"copy_sign($0, $1)", kMslCopySign};
  spell.roundEven = "rint($0)";
  spell.multiplyAdd = spell.exactMultiplyAdd = "fma($0, $1, $2)";
  spell.hasHexFloats = false;
  return {.name = "msl",
          .spellings = spell,
          .preamble = "#include <metal_stdlib>\nusing namespace metal;",
          .qualifiers = "static inline ",
          .header = "void {0}({1})",
          .input = "thread const {0} (&{1})[{2}]",
          .output = "thread {0} (&{1})[{2}]",
          .word = "{0} {1}",
          .local = "{0} {1}[{2}];",
          .table = "constant {0} {1}[{2}] = {{{3}};",
          .discard = "(void){1};",
          .pointer = "device const {0} *{1}",
          .halves = Halves{"half2", "half2(half($0), half($1))", "as_type<half2>($0)",
                           "fma($0, $1, $2)"}};
}

//===--- HLSL ---===//

constexpr StringLiteral kHlslIsNan =
    "bool is_nan(float x) { return (asuint(x) & 0x7fffffffu) > 0x7f800000u; }";

constexpr StringLiteral kHlslCopySign = R"(float copy_sign(float x, float y) {
  return asfloat((asuint(x) & 0x7fffffffu) | (asuint(y) & 0x80000000u));
})";

constexpr StringLiteral kHlslExactFma = R"(float exact_fma(float a, float b, float c) {
  precise float sum = mad(a, b, c);
  return sum;
})";

// Direct3D 11 has no spaces.
std::string inHlsl(Binding binding) {
  return std::to_string(binding.number) +
         (binding.set ? formatv(", space{0}", *binding.set).str() : "");
}

Language hlsl() {
  Spellings spell = likeC();
  spell.infinity = "asfloat(0x7f800000u)";
  spell.nan = "asfloat(0x7fc00000u)";
  spell.realFromBits = "asfloat($0)";
  spell.bitsOfReal = "asuint($0)";
  spell.halfFromBits = "f16tof32($0)";
  spell.isNan = {"is_nan($0)", kHlslIsNan};
  spell.copySign = {"copy_sign($0, $1)", kHlslCopySign};
  spell.roundEven = "round($0)";
  spell.exactMultiplyAdd = {"exact_fma($0, $1, $2)", kHlslExactFma};
  spell.hasHexFloats = false;
  return {.name = "hlsl",
          .spellings = spell,
          .header = "void {0}({1})",
          .input = "{0} {1}[{2}]",
          .output = "out {0} {1}[{2}]",
          .word = "{0} {1}",
          .local = "{0} {1}[{2}];",
          .table = "static const {0} {1}[{2}] = {{{3}};",
          .longestTable = kLongestSpirvConstant,
          .bind = [](StringRef type, StringRef name, Binding binding) -> std::string {
            return formatv("StructuredBuffer<{0}> {1} : register(t{2});", type, name,
                           inHlsl(binding));
          },
          .halves = Halves{"half2", "half2($0, $1)", "half2(f16tof32($0), f16tof32($0 >> 16u))",
                           "mad($0, $1, $2)", "", "the compiler's 16-bit types"},
          .textures = Textures{[](StringRef name, Binding binding) -> std::string {
                                 return formatv("Texture2DArray<float4> {0} : register(t{1});\n"
                                                "SamplerState {0}_sampler : register(s{2});",
                                                name, inHlsl(binding),
                                                inHlsl({binding.set, binding.number + 1}));
                               },
                               2, "{0}.Load(int4($0, $1, $2, 0))",
                               "{0}.SampleLevel({0}_sampler, float3($0, $1, $2), 0.0)"}};
}

Language slang() {
  Language language = hlsl();
  language.name = "slang";
  language.halves->need = "";
  return language;
}

//===--- C and CUDA ---===//

constexpr StringLiteral kFloatFromBits = R"(float float_from_bits(unsigned bits) {
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
})";

constexpr StringLiteral kBitsOfFloat = R"(unsigned bits_of_float(float x) {
  unsigned bits;
  memcpy(&bits, &x, sizeof bits);
  return bits;
})";

constexpr StringLiteral kHalfFromBits = R"(float half_from_bits(unsigned bits) {
  unsigned size = bits & 0x7fffu;
  unsigned wide = (size << 13u) + (size < 0x7c00u ? 0x38000000u : 0x70000000u);
  float x;
  memcpy(&x, &wide, sizeof x);
  x = size < 0x400u ? (float)size / 16777216.0f : x;
  return bits & 0x8000u ? -x : x;
})";

Language c() {
  Spellings spell = likeC();
  spell.word = "unsigned";
  spell.loop = "for (unsigned $0 = $1; $0 < $2; $0 += $3)";
  spell.infinity = "INFINITY";
  spell.nan = "NAN";
  spell.toReal = "(float)$0";
  spell.toWord = "(unsigned)$0";
  spell.toSignedWord = "(int)$0";
  spell.realFromBits = {"float_from_bits($0)", kFloatFromBits};
  spell.bitsOfReal = {"bits_of_float($0)", kBitsOfFloat};
  spell.halfFromBits = {"half_from_bits($0)", kHalfFromBits};
  spell.isNan = "isnan($0) != 0";
  spell.abs = "fabsf($0)";
  spell.copySign = "copysignf($0, $1)";
  spell.roundEven = "rintf($0)";
  spell.exp2 = "exp2f($0)";
  spell.log2 = "log2f($0)";
  spell.rsqrt = "1.0f / sqrtf($0)";
  spell.exactMultiplyAdd = "fmaf($0, $1, $2)";
  spell.floor = "floorf($0)";
  spell.ceil = "ceilf($0)";
  spell.sqrt = "sqrtf($0)";
  spell.min = "$0 < $1 ? $0 : $1";
  spell.max = "$0 > $1 ? $0 : $1";
  spell.hasHexFloats = false;
  return {.name = "c",
          .spellings = spell,
          .preamble = "#include <math.h>\n#include <stdbool.h>\n#include <string.h>",
          .qualifiers = "static inline ",
          .header = "void {0}({1})",
          .input = "const {0} {1}[{2}]",
          .output = "{0} {1}[{2}]",
          .word = "{0} {1}",
          .local = "{0} {1}[{2}];",
          .table = "static const {0} {1}[{2}] = {{{3}};",
          .discard = "(void){1};",
          .pointer = "const {0} *{1}"};
}

// It includes no header, since NVRTC has none.
Language cuda() {
  Language language = c();
  language.name = "cuda";
  language.preamble = "";
  language.qualifiers = "static __device__ inline ";
  language.table = "static __device__ const {0} {1}[{2}] = {{{3}};";
  Spellings &spell = language.spellings;
  spell.infinity = "__uint_as_float(0x7f800000u)";
  spell.nan = "__uint_as_float(0x7fc00000u)";
  spell.realFromBits = "__uint_as_float($0)";
  spell.bitsOfReal = "__float_as_uint($0)";
  spell.isNan = "isnan($0)";
  spell.rsqrt = "rsqrtf($0)";
  spell.multiplyAdd = spell.exactMultiplyAdd;
  return language;
}

} // namespace

ArrayRef<Language> allLanguages() {
  static const std::vector<Language> languages{glsl(), wgsl(), msl(), hlsl(), slang(), cuda(), c()};
  return languages;
}

const Language *findLanguage(StringRef name) {
  const auto *found = llvm::find_if(
      allLanguages(), [&](const Language &language) { return language.name == name; });
  return found == allLanguages().end() ? nullptr : found;
}

} // namespace nnc::function
