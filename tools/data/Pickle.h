// Python's pickles as plain data. A call is noted down, and never made.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

namespace nnc::runtime {

struct Pickled {
  enum class Kind : uint8_t {
    Other,
    Integer,
    Text,
    Global,     // `text` is MODULE.NAME.
    Sequence,   // Of `items`.
    Call,       // `items` are the function and its arguments.
    Persistent, // `items` is its id.
  };

  Kind kind = Kind::Other;
  int64_t number = 0;
  std::string text;
  std::vector<const Pickled *> items;
  /// Keys and values in turn, of a dict or of any object that was filled as one.
  std::vector<const Pickled *> pairs;
};

/// Its values may refer to each other in cycles.
class Pickle {
public:
  explicit Pickle(std::string_view bytes);
  Pickle(const Pickle &) = delete;
  Pickle &operator=(const Pickle &) = delete;

  const Pickled &root() const { return *top; }

private:
  std::deque<Pickled> values;
  const Pickled *top;
};

} // namespace nnc::runtime
