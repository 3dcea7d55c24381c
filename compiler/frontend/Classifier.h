// Recognises a model that sorts its rows into classes, so that tools can name and score those.
#pragma once

#include "compiler/frontend/Sections.h"

namespace nnc::frontend {

/// The manifest's `train.classifier`, from an entry in which the loss has just been evaluated.
std::optional<llvm::json::Object> findClassifier(EntryBuilder &builder);

} // namespace nnc::frontend
