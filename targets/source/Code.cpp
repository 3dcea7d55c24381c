#include "targets/source/Code.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace nnc::source {
namespace {

using Kind = Node::Kind;

/// A longer expression gets a name even if it has one use.
constexpr size_t kLongestOperand = 56;

/// Only the order that C, WGSL and every reader agree on.
enum class Precedence { Loose, Sum, Product, Prefix, Primary };

Precedence precedenceOf(StringRef text) {
  bool hasPrefix = StringRef("-!~*(").contains(text.front());
  Precedence least = hasPrefix ? Precedence::Prefix : Precedence::Primary;
  int depth = 0;
  for (; !text.empty(); text = text.drop_front()) {
    depth += StringRef("([").contains(text.front()) - StringRef(")]").contains(text.front());
    if (depth || text.front() != ' ')
      continue;
    StringRef symbol = text.drop_front().split(' ').first;
    least = std::min(least, symbol == "+" || symbol == "-"   ? Precedence::Sum
                            : symbol == "*" || symbol == "/" ? Precedence::Product
                                                             : Precedence::Loose);
    text = text.drop_front(symbol.size() + 1);
  }
  return least;
}

/// What an operand must have, to stand between these parts of a pattern without parentheses.
Precedence precedenceBetween(StringRef before, StringRef after) {
  bool opens = before.empty() || before.ends_with("(") || before.ends_with("[") ||
               before.ends_with(", ") || before.ends_with(" = ");
  bool closes = after.empty() || StringRef(")],;").contains(after.front());
  bool termFollows = after.starts_with(" + ") || after.starts_with(" - ");
  if (opens && (closes || termFollows))
    return closes ? Precedence::Loose : Precedence::Sum;
  if ((before.ends_with(" + ") || before.ends_with(" - ")) && (closes || termFollows))
    return Precedence::Product;
  bool isClear = (opens || before.ends_with(" ") || before.ends_with(")")) &&
                 (closes || after.starts_with(" "));
  return isClear ? Precedence::Prefix : Precedence::Primary;
}

/// Calls `visit` with each operand's number, and the parts of the pattern before and after it.
void forEachOperand(StringRef pattern, function_ref<void(size_t, StringRef, StringRef)> visit) {
  for (size_t at = pattern.find('$'); at != StringRef::npos; at = pattern.find('$', at + 2))
    visit(pattern[at + 1] - '0', pattern.take_front(at), pattern.drop_front(at + 2));
}

std::string substitute(StringRef pattern, ArrayRef<StringRef> operands) {
  std::string text = pattern.split('$').first.str();
  forEachOperand(pattern, [&](size_t number, StringRef before, StringRef after) {
    StringRef operand = operands[number];
    bool isBare = precedenceOf(operand) >= precedenceBetween(before, after);
    text += isBare ? operand.str() : "(" + operand.str() + ")";
    text += after.split('$').first;
  });
  return text;
}

bool isDead(const Node &node) {
  return !node.uses && (node.kind == Kind::Atom || node.kind == Kind::Value);
}

bool isInlined(const Node &node) {
  return node.kind == Kind::Value && node.uses == 1 && !node.pinned;
}

bool mentionsAny(Expr node, const DenseSet<Expr> &variables) {
  return variables.contains(node) ||
         (isInlined(*node) && llvm::any_of(node->operands, [&](Expr operand) {
            return mentionsAny(operand, variables);
          }));
}

/// `text`, which is the definition of `helper` or a call of it, with `prefix` before its name.
std::string withPrefix(std::string text, StringRef helper, StringRef prefix) {
  if (!helper.empty() && !prefix.empty())
    text.insert(text.find(helper.split('(').first.rsplit(' ').second.str() + "("), prefix);
  return text;
}

} // namespace

std::string wordLiteral(uint32_t value) {
  constexpr uint32_t kMostDecimal = 1 << 23;
  return (value < kMostDecimal ? llvm::utostr(value) : "0x" + llvm::utohexstr(value, true)) + "u";
}

std::string harmless(StringRef text) {
  std::string kept = text.str();
  // `??/` is a backslash in C.
  std::ranges::replace_if(
      kept, [](char c) { return !llvm::isPrint(c) || StringRef("\\?$`\"").contains(c); }, '.');
  return kept;
}

Expr Code::append(Kind kind, StringRef type, Spelling spelling, ArrayRef<Expr> operands) {
  return &nodes.emplace_back(Node{.kind = kind,
                                  .spelling = std::move(spelling),
                                  .type = type.str(),
                                  .operands = SmallVector<Expr, 3>(operands),
                                  .block = scopes.back().block,
                                  .depth = int(scopes.size())});
}

Expr Code::atom(Spelling spelling, std::optional<uint32_t> bits) {
  Expr node = append(Kind::Atom, "", std::move(spelling), {});
  node->bits = bits;
  return node;
}

Expr Code::pure(StringRef type, Spelling spelling, ArrayRef<Expr> operands) {
  std::pair key(spelling.pattern, SmallVector<Expr, 3>(operands));
  for (const Scope &scope : scopes)
    if (auto found = scope.values.find(key); found != scope.values.end())
      return found->second;
  return scopes.back().values[key] = append(Kind::Value, type, std::move(spelling), operands);
}

Expr Code::part(Spelling spelling, Expr vector) {
  vector->pinned = true;
  return append(Kind::Atom, "", std::move(spelling), vector);
}

Expr Code::construct(StringRef type, StringRef constructor, ArrayRef<Expr> parts) {
  std::string pattern = constructor.str() + "($0";
  for (size_t part : llvm::seq<size_t>(1, parts.size()))
    pattern += ", $" + std::to_string(part);
  return pure(type, pattern + ")", parts);
}

Expr Code::read(StringRef type, Spelling spelling, ArrayRef<Expr> operands, Expr condition) {
  Expr node = append(Kind::Value, type, std::move(spelling), operands);
  node->pinned = true;
  node->condition = condition;
  return node;
}

void Code::statement(Spelling spelling, ArrayRef<Expr> operands, Expr condition) {
  append(Kind::Statement, "", std::move(spelling), operands)->condition = condition;
}

void Code::comment(StringRef text) { statement("// " + harmless(text)); }

std::string Code::freshName(StringRef prefix) {
  return prefix.str() + std::to_string(nameCounts[prefix.str()]++);
}

Expr Code::variable(StringRef type, Expr initial) {
  return append(Kind::Variable, type, "$0", initial);
}

void Code::assign(ArrayRef<Expr> variables, ArrayRef<Expr> values) {
  // A variable's value may need a name of its own before the variable changes.
  auto sources = llvm::map_to_vector(values, [&](Expr value) {
    return value->kind == Kind::Variable ? append(Kind::Value, value->type, "$0", value) : value;
  });
  SmallVector<Expr> &statements = assignments.emplace_back();
  for (auto [variable, value, source] : llvm::zip_equal(variables, values, sources))
    if (variable != value)
      statements.push_back(append(Kind::Statement, "", "$0 = $1;", {variable, source}));
}

void Code::block(Spelling header, ArrayRef<Expr> operands, function_ref<void()> fill) {
  header.pattern += " {";
  statement(std::move(header), operands);
  scopes.push_back({blocks++});
  fill();
  scopes.pop_back();
  statement("}");
}

Expr Code::word(uint32_t value) {
  Expr &node = words[value];
  if (!node)
    node = atom(wordLiteral(value), value);
  return node;
}

Expr Code::add(Expr x, int64_t amount) {
  if (!amount)
    return x;
  return x->bits ? word(*x->bits + amount) : pure(wordType, "$0 + $1", {x, word(amount)});
}

Expr Code::shiftLeft(Expr x, unsigned count) {
  if (!count)
    return x;
  return x->bits ? word(*x->bits << count) : pure(wordType, "$0 << $1", {x, word(count)});
}

Expr Code::shiftRight(Expr x, unsigned count) {
  if (!count)
    return x;
  return x->bits ? word(*x->bits >> count) : pure(wordType, "$0 >> $1", {x, word(count)});
}

Expr Code::lowBits(Expr x, unsigned count) {
  if (count >= 32)
    return x;
  uint32_t mask = (uint32_t{1} << count) - 1;
  if (x->bits || !mask)
    return word(x->bits.value_or(0) & mask);
  return pure(wordType, "$0 & $1", {x, word(mask)});
}

void Code::countUses() {
  for (Node &node : llvm::reverse(nodes)) {
    if (isDead(node))
      continue;
    auto use = [&](Expr operand) {
      ++operand->uses;
      // Nothing moves into a loop.
      operand->pinned |= operand->block != node.block;
    };
    forEachOperand(node.spelling.pattern,
                   [&](size_t number, StringRef, StringRef) { use(node.operands[number]); });
    if (node.condition)
      use(node.condition);
  }
}

void Code::pinOverwrittenReads() {
  for (ArrayRef<Expr> statements : assignments) {
    DenseSet<Expr> overwritten;
    for (Expr statement : statements) {
      Expr variable = statement->operands[0], value = statement->operands[1];
      value->pinned |= mentionsAny(value, overwritten);
      overwritten.insert(variable);
    }
  }
}

Code::Text Code::print() {
  countUses();
  pinOverwrittenReads();

  Text text;
  llvm::SetVector<StringRef> helpers;
  for (Node &node : nodes) {
    if (isDead(node))
      continue;
    StringRef helper = node.spelling.helper;
    if (!helper.empty() && helpers.insert(helper))
      text.helpers += withPrefix(helper.str(), helper, helperPrefix) + "\n\n";
    auto operands =
        llvm::map_to_vector(node.operands, [](Expr operand) { return StringRef(operand->text); });
    std::string line =
        substitute(withPrefix(node.spelling.pattern, helper, helperPrefix), operands);
    if (node.kind == Kind::Atom || (isInlined(node) && line.size() <= kLongestOperand)) {
      node.text = std::move(line);
      continue;
    }

    StringRef condition = node.condition ? StringRef(node.condition->text) : "";
    if (node.kind != Kind::Statement) {
      bool varies = node.kind == Kind::Variable;
      node.text = freshName(varies ? "a" : "v");
      const char *form = varies           ? declarations.variable
                         : node.condition ? declarations.guarded
                                          : declarations.constant;
      line = llvm::formatv(/*Validate=*/false, form, node.type, node.text, line, condition).str();
    } else if (node.condition) {
      line = llvm::formatv("if ({0}) {{ {1} }", condition, line).str();
    }
    text.body += std::string(2 * size_t(node.depth), ' ') + line + "\n";
  }
  return text;
}

} // namespace nnc::source
