// An ONNX file as plain structures, which hold what nnc reads of it.
#pragma once

#include "compiler/frontend/Error.h"
#include "dialects/nn/Expr.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/SourceMgr.h"

#include <deque>

namespace nnc::frontend::onnx {

using nn::Shape;

/// With ONNX's numbers. A file may have others.
enum class DataType : int32_t {
  Undefined = 0,
  Float = 1,
  Uint8 = 2,
  Int32 = 6,
  Int64 = 7,
  Bool = 9,
  Float16 = 10,
  Double = 11,
  Bfloat16 = 16
};

/// "FLOAT", "INT8".
std::string nameOf(DataType type);
/// 0 for a type that nnc does not read.
int64_t bytesOf(DataType type);
inline bool holdsFloats(DataType type) {
  using enum DataType;
  return type == Float || type == Float16 || type == Double || type == Bfloat16;
}

/// A tensor that the file holds.
struct Data {
  enum class Use : uint8_t { Constant, Trained, Untrained };

  int64_t count() const { return bytesOf(type) ? std::ssize(bytes) / bytesOf(type) : 0; }
  double at(int64_t index) const;

  std::string name;
  DataType type = DataType::Undefined;
  Shape shape;
  /// Row-major and little-endian.
  StringRef bytes;

  // Set by `findParameters`.
  Use use = Use::Constant;
  /// The name of its parameter, of which it may be the transpose.
  std::string parameter;
  bool isTransposed = false;
};

struct Dimension {
  std::optional<int64_t> size;
  std::string symbol;
};

/// What the file says of a value.
struct Declaration {
  std::string name;
  /// `Undefined` for sequences, maps and optionals too.
  DataType type = DataType::Undefined;
  std::optional<std::vector<Dimension>> shape;
  llvm::StringMap<std::string> metadata;
  size_t line = 0;
};

struct Graph;

/// One of the lists is filled; a single value is a list of one.
struct Attribute {
  std::string name;
  /// In a function, the caller's attribute that stands here.
  std::string reference;
  Shape integers;
  std::vector<double> reals;
  std::vector<std::string> texts;
  std::shared_ptr<Data> tensor;
  std::shared_ptr<Graph> graph;
};

struct Node {
  std::string name, op, domain, overload;
  /// An optional one that is left out is empty.
  std::vector<std::string> inputs, outputs;
  std::vector<Attribute> attributes;
  /// The operation of PyTorch's that it was exported from, if the file tells.
  std::string origin;
  size_t line = 0;
};

struct Graph {
  std::vector<Node> nodes;
  std::deque<Data> initializers;
  /// The inputs are those that no initializer gives a value.
  std::vector<Declaration> inputs, outputs, values;
};

struct Function {
  Graph body;
  std::vector<Attribute> defaults;
  int64_t opset = 0;
};

class File {
public:
  /// Adds a listing of the file to `sources`, for diagnostics to point into. Problems with the file
  /// as a whole are blamed on `place`.
  File(StringRef path, llvm::SourceMgr &sources, Place place);

  Place placeOf(size_t line) const { return Place::getFromPointer(listing.data() + lines[line]); }
  const Function *functionOf(const Node &node) const;
  bool hasParameters() const;
  /// Of what it computes, but not of its parameters' values.
  uint64_t hash() const;

  Graph graph;
  int64_t opset = 0;
  std::string producer;
  /// PyTorch's list of the module's parameters and buffers.
  std::string signature;
  /// One line for each input, output and node.
  StringRef listing;
  /// The files that it was read from.
  std::vector<std::string> paths;

private:
  friend class FileReader;

  std::map<std::array<std::string, 3>, Function> functions;
  std::vector<size_t> lines;
  std::deque<std::string> ownBytes;
  llvm::StringMap<std::unique_ptr<llvm::MemoryBuffer>> externalFiles;
};

/// A name from a file, as a message can show it.
std::string printable(StringRef name);
/// A name from a file as one of the language, which is not among `taken` and is added there.
std::string newIdentifier(StringRef name, llvm::StringSet<> &taken);

} // namespace nnc::frontend::onnx
