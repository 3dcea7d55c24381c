#include "compiler/frontend/Reference.h"

#include "compiler/frontend/functions/Functions.h"

#include "llvm/ADT/StringExtras.h"

namespace nnc {
namespace {

using namespace frontend;

constexpr StringLiteral kIntroduction = R"(
<!-- Written by `nnc functions --markdown`, from the tables in compiler/frontend/functions. -->

# Functions

These are the functions of the [model language](language.md). `nnc functions` lists them, and
`nnc functions NAME` describes one. Where this page says no more, a function means what PyTorch's
function of that name means, with the same parameter layout, initial distribution and gradient at a
kink.

Arguments after `*` are given by keyword. A negative axis counts from the end. `init` and `share`
belong to a layer's [parameters](language.md#parameters).
)";

void printEntry(const Function &function, StringRef indent, raw_ostream &out) {
  out << indent << function.signature.describe() << "\n"
      << indent << "    " << function.summary << "\n";
}

void printNotes(const FunctionGroup &group, raw_ostream &out) {
  if (!group.notes.empty())
    out << "\n" << group.notes.trim() << "\n";
}

} // namespace

void printFunctionList(raw_ostream &out) {
  llvm::ListSeparator blankLine("\n");
  for (const FunctionGroup &group : functionGroups()) {
    out << blankLine << group.name << "\n";
    for (const Function &function : group.functions)
      printEntry(function, "  ", out);
  }
}

llvm::Error printFunction(StringRef name, raw_ostream &out) {
  for (const FunctionGroup &group : functionGroups()) {
    for (const Function &function : group.functions) {
      if (function.signature.name != name)
        continue;
      printEntry(function, "", out);
      printNotes(group, out);
      return llvm::Error::success();
    }
  }
  return llvm::createStringError(Twine("unknown function '") + name + "'" +
                                 suggest(name, functionNames()));
}

void printFunctionPage(raw_ostream &out) {
  out << kIntroduction.ltrim();
  for (const FunctionGroup &group : functionGroups()) {
    out << "\n## " << llvm::toUpper(group.name.front()) << group.name.drop_front()
        << "\n\n| function | meaning |\n|---|---|\n";
    for (const Function &function : group.functions)
      out << "| `" << function.signature.describe() << "` | " << function.summary << " |\n";
    printNotes(group, out);
  }
}

} // namespace nnc
