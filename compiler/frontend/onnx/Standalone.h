// An ONNX file as a whole model, with the file's inputs and outputs.
#pragma once

#include "compiler/frontend/Frontend.h"
#include "compiler/frontend/Program.h"
#include "compiler/frontend/onnx/File.h"

namespace nnc::frontend::onnx {

/// How the shapes of the file's inputs are taken.
struct Reading {
  enum class Batch : uint8_t {
    /// The first axes that are like the first input's.
    Alike,
    /// All first axes that are symbolic.
    Symbolic,
    None
  };

  Batch batch;
  /// What run-time sizes are tuned for, unless `-D` says.
  int64_t tuned;
};

/// To try in turn, until one suits the graph.
std::vector<Reading> readingsOf(const File &file);

void buildStandalone(Model &model, Program &program, const File &file, Reading reading,
                     bool withForward);

} // namespace nnc::frontend::onnx
