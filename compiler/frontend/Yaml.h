// A YAML document whose scalars know where each of their characters stands.
#pragma once

#include "compiler/frontend/Error.h"

#include <deque>

namespace nnc::frontend {

struct PlacedText {
  /// The last place also stands for the end of the text, and for any characters without a place.
  Place placeOf(size_t index) const { return places[std::min(index, places.size() - 1)]; }

  StringRef characters;
  std::vector<Place> places;
};

/// Aliases and merge keys are resolved. Each `what` names the node in an error.
struct Node {
  enum class Kind { Null, Scalar, List, Mapping };
  struct Entry {
    const Node &key;
    const Node &value;
  };

  bool isScalar() const { return kind == Kind::Scalar; }
  bool isList() const { return kind == Kind::List; }
  bool isMapping() const { return kind == Kind::Mapping; }

  StringRef asText(StringRef what) const;
  ArrayRef<const Node *> asList(StringRef what) const;
  /// A key with no value counts as an empty mapping.
  ArrayRef<Entry> asMapping(StringRef what) const;
  /// Requires a mapping with no keys but these.
  void expectKeys(StringRef what, ArrayRef<StringRef> keys) const;
  /// Requires a list or mapping no longer than a model's lists of names may be.
  const Node &limited(StringRef what) const;
  const Node *find(StringRef key) const;
  const Node &require(StringRef what, StringRef key) const;

  /// A scalar's text, traced back through quotes, escapes and folded lines.
  PlacedText placedText() const;

  Kind kind = Kind::Null;
  Place place;
  std::string text;
  std::vector<const Node *> items;
  std::vector<Entry> entries;
  /// A scalar that has no quotes.
  bool plain = false;
  /// A list or mapping in YAML's flow style.
  bool bracketed = false;
  /// The file from `place` on.
  StringRef source;
  /// The number of nodes and characters, with every alias expanded.
  size_t size = 1;
  /// The levels of nesting, likewise.
  size_t depth = 1;
};

class Document {
public:
  /// `source` is as `plainText` gives it.
  explicit Document(StringRef source);
  const Node &root() const { return nodes.front(); }

private:
  std::deque<Node> nodes;
};

} // namespace nnc::frontend
