// The forms of a bundle that link into a program, as docs/standalone.md describes them.
#pragma once

#include "compiler/Bundle.h"

namespace nnc {

/// Each linkable file holds this, which tells it from a user's file of the same name.
constexpr StringLiteral kLinkableMark = "Written by nnc, which replaces this file with its bundle.";
constexpr std::array<StringLiteral, 3> kLinkableEndings{".h", ".c", ".o"};

/// The NAME of NAME.h: safe in C and as a file name, and different for models of different names.
std::string identifierFor(StringRef modelName);

/// Fills in `bundle.linkable` from the rest of the bundle.
LogicalResult addLinkableFiles(Bundle &bundle, const Target &target, Location loc);

} // namespace nnc
