// The body of a kernel in a language like C. It is built as a graph and printed last, so that a
// value with one use can stand in the expression that uses it.
#pragma once

#include "dialects/Support.h"

#include <deque>
#include <map>

namespace nnc::source {

/// Text in which `$0` to `$9` stand for operands. These get parentheses where they need them.
struct Spelling {
  Spelling(const char *pattern = "", StringRef helper = "") : pattern(pattern), helper(helper) {}
  Spelling(std::string pattern) : pattern(std::move(pattern)) {}

  std::string pattern;
  /// The definition of a function that the pattern calls.
  StringRef helper;
};

struct Node;
using Expr = Node *;

struct Node {
  enum class Kind { Atom, Variable, Value, Statement };

  Kind kind;
  Spelling spelling;
  std::string type;
  SmallVector<Expr, 3> operands;
  /// Null, or what must hold for a read or a statement to happen.
  Expr condition = nullptr;
  /// Of a literal.
  std::optional<uint32_t> bits;

  int block = 0, depth = 0, uses = 0;
  /// Whether it is computed where it was made, and not where it is used.
  bool pinned = false;
  /// What its users print.
  std::string text;
};

/// How a language declares things, as formats of the type `{0}`, the name `{1}` and the value
/// `{2}`.
struct Declarations {
  const char *constant, *variable;
  /// The value if `{3}` holds, and else zero without evaluating it.
  const char *guarded;
};

std::string wordLiteral(uint32_t value);
/// `text`, without what could end a `//` comment, continue it, or end a string that holds the code.
std::string harmless(StringRef text);

class Code {
public:
  Code(const Declarations &declarations, StringRef wordType)
      : declarations(declarations), wordType(wordType) {}

  /// A name or a literal.
  Expr atom(Spelling spelling, std::optional<uint32_t> bits = std::nullopt);
  /// A value that depends on nothing but its operands.
  Expr pure(StringRef type, Spelling spelling, ArrayRef<Expr> operands);
  /// A lane of a vector, which needs no name of its own.
  Expr part(Spelling spelling, Expr vector);
  /// `constructor(parts...)`.
  Expr construct(StringRef type, StringRef constructor, ArrayRef<Expr> parts);
  /// A value that depends on when it is computed. It is zero unless `condition` is null or true.
  Expr read(StringRef type, Spelling spelling, ArrayRef<Expr> operands, Expr condition = nullptr);
  /// Does nothing unless `condition` is null or true.
  void statement(Spelling spelling, ArrayRef<Expr> operands = {}, Expr condition = nullptr);

  /// Any text, of which only harmless characters are printed.
  void comment(StringRef text);
  bool isInBlock() const { return scopes.size() > 1; }

  std::string freshName(StringRef prefix);
  Expr variable(StringRef type, Expr initial);
  /// Sets all variables at once, as the last thing in a block.
  void assign(ArrayRef<Expr> variables, ArrayRef<Expr> values);
  /// `header {`, what `fill` adds, and `}`.
  void block(Spelling header, ArrayRef<Expr> operands, function_ref<void()> fill);

  // Arithmetic on unsigned words, which folds literals.
  Expr word(uint32_t value);
  Expr add(Expr x, int64_t amount);
  Expr shiftLeft(Expr x, unsigned count);
  Expr shiftRight(Expr x, unsigned count);
  Expr lowBits(Expr x, unsigned count);

  struct Text {
    std::string helpers, body;
  };
  Text print();

  /// Goes before the name of each helper, so that texts can share a file.
  std::string helperPrefix;

private:
  Expr append(Node::Kind kind, StringRef type, Spelling spelling, ArrayRef<Expr> operands);
  void countUses();
  void pinOverwrittenReads();

  const Declarations &declarations;
  StringRef wordType;
  /// In the order of the text.
  std::deque<Node> nodes;
  /// The statements that each call of `assign` made.
  std::vector<SmallVector<Expr>> assignments;
  std::map<std::string, int> nameCounts;
  std::map<uint32_t, Expr> words;

  struct Scope {
    int block;
    std::map<std::pair<std::string, SmallVector<Expr, 3>>, Expr> values;
  };
  std::vector<Scope> scopes{1};
  int blocks = 1;
};

} // namespace nnc::source
