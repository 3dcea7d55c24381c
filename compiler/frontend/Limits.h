// The limits of a model, which docs/limits.md lists. They bound the time and memory that any
// file can cost. The limits of one tensor are in layers/Shapes.h.
#pragma once

#include <cstddef>
#include <cstdint>

namespace nnc::frontend {

/// yaml-cpp can take 200 bytes of memory for each byte of the file.
constexpr size_t kMaxFileBytes = 1 << 20;
constexpr size_t kMaxYamlNesting = 64;
constexpr size_t kMaxAliasedSize = 1 << 20;
constexpr int kMaxExpressionDepth = 200;
/// Of the expressions that are being evaluated, through all calls of blocks.
constexpr int kMaxEvaluationDepth = 400;

constexpr size_t kMaxNameLength = 200;
/// Of the names of steps within steps, joined by dots.
constexpr size_t kMaxPathLength = 1000;
/// Of inputs, of entries, of one entry's outputs, of metrics, and of a block's arguments.
constexpr size_t kMaxListedNames = 1024;
constexpr size_t kMaxParameters = 4096, kMaxSizes = 16;
constexpr int64_t kMaxRepeat = 1024;
constexpr int kMaxGradientOrder = 8;

constexpr int64_t kNewestOpset = 29;
/// Of an ONNX file, with its inputs and outputs.
constexpr size_t kMaxOnnxNodes = 1 << 18;
/// What protobuf may allocate for an ONNX file, beside a multiple of its size.
constexpr size_t kOnnxStructureBytes = 64 << 20;

/// In all entries together. Evaluating what makes no op takes time too, so `Program::spend` counts
/// in a smaller unit, "work".
constexpr size_t kMaxOperations = 1 << 19;
/// Evaluating a number or a list is one unit of work.
constexpr size_t kWorkPerOperation = 32, kWorkPerExpression = 16;

} // namespace nnc::frontend
