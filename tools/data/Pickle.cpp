// Has the binary opcodes of protocols 2 to 5, under the names of Python's `pickletools`.
#include "tools/data/Pickle.h"

#include "runtime/core/Error.h"

#include <unordered_map>
#include <utility>

namespace nnc::runtime {
namespace {

using enum Pickled::Kind;

constexpr size_t kMaxValues = 1 << 21;

void require(bool sound) {
  if (!sound)
    fail(NNC_INVALID_ARGUMENT, "its pickle is damaged");
}

class Machine {
public:
  Machine(std::string_view bytes, std::deque<Pickled> &values) : rest(bytes), values(values) {}

  const Pickled *run() {
    while (!rest.starts_with('.'))
      execute(static_cast<uint8_t>(number(1)));
    return &top();
  }

private:
  std::string_view take(uint64_t count) {
    require(count <= rest.size());
    return std::exchange(rest, rest.substr(count)).substr(0, count);
  }

  uint64_t number(uint64_t bytes) {
    uint64_t value = 0;
    take(bytes).copy(reinterpret_cast<char *>(&value), sizeof value);
    return value;
  }

  std::string line() {
    std::string text(take(rest.find('\n')));
    take(1);
    return text;
  }

  Pickled &top() {
    require(!stack.empty());
    return *stack.back();
  }

  std::vector<const Pickled *> pop(size_t count) {
    require(count <= stack.size());
    std::vector<const Pickled *> items(stack.end() - static_cast<ptrdiff_t>(count), stack.end());
    stack.resize(stack.size() - count);
    return items;
  }

  std::vector<const Pickled *> popToMark() {
    require(!marks.empty());
    size_t mark = marks.back();
    marks.pop_back();
    return pop(stack.size() - mark);
  }

  void push(Pickled value) {
    if (values.size() == kMaxValues)
      fail(NNC_INVALID_ARGUMENT, "its pickle has more than ", kMaxValues, " values");
    stack.push_back(&values.emplace_back(std::move(value)));
  }

  void pushText(uint64_t bytes) { push({.kind = Text, .text = std::string(take(bytes))}); }
  void pushInteger(int64_t value) { push({.kind = Integer, .number = value}); }

  void pushLong(uint64_t bytes) {
    bool fits = bytes <= sizeof(int64_t) &&
                (bytes == 0 || bytes > rest.size() || static_cast<uint8_t>(rest[bytes - 1]) < 0x80);
    push({.kind = fits ? Integer : Other, .number = static_cast<int64_t>(number(bytes))});
  }

  void recall(uint64_t key) {
    require(memo.contains(key));
    stack.push_back(memo.at(key));
  }

  void extend(const std::vector<const Pickled *> &more,
              std::vector<const Pickled *> Pickled::*list) {
    require(list == &Pickled::items || more.size() % 2 == 0);
    (top().*list).insert((top().*list).end(), more.begin(), more.end());
  }

  void execute(uint8_t opcode) {
    // clang-format off
    switch (opcode) {
    case 0x80: take(1); break;                                             // PROTO
    case 0x95: take(8); break;                                             // FRAME
    case '(': marks.push_back(stack.size()); break;                        // MARK
    case 'N': case 0x88: case 0x89: case '}': push({}); break;             // NONE, NEWTRUE, NEWFALSE, EMPTY_DICT
    case 'G': take(8); push({}); break;                                    // BINFLOAT
    case 'K': pushInteger(static_cast<int64_t>(number(1))); break;         // BININT1
    case 'M': pushInteger(static_cast<int64_t>(number(2))); break;         // BININT2
    case 'J': pushInteger(static_cast<int32_t>(number(4))); break;         // BININT
    case 0x8a: pushLong(number(1)); break;                                 // LONG1
    case 0x8c: case 'U': case 'C': pushText(number(1)); break;             // SHORT_BINUNICODE, -STRING, -BYTES
    case 'X': case 'T': case 'B': pushText(number(4)); break;              // BINUNICODE, BINSTRING, BINBYTES
    case 0x8d: case 0x8e: case 0x96: pushText(number(8)); break;           // BINUNICODE8, BINBYTES8, BYTEARRAY8
    case ')': case ']': case 0x8f: push({.kind = Sequence}); break;        // EMPTY_TUPLE, EMPTY_LIST, EMPTY_SET
    case 0x85: case 0x86: case 0x87: push({.kind = Sequence, .items = pop(opcode - 0x84)}); break; // TUPLE1 to 3
    case 't': case 0x91: push({.kind = Sequence, .items = popToMark()}); break; // TUPLE, FROZENSET
    case 'a': extend(pop(1), &Pickled::items); break;                      // APPEND
    case 'e': case 0x90: extend(popToMark(), &Pickled::items); break;      // APPENDS, ADDITEMS
    case 's': extend(pop(2), &Pickled::pairs); break;                      // SETITEM
    case 'u': extend(popToMark(), &Pickled::pairs); break;                 // SETITEMS
    case 'q': memo[number(1)] = &top(); break;                             // BINPUT
    case 'r': memo[number(4)] = &top(); break;                             // LONG_BINPUT
    case 0x94: memo.emplace(memo.size(), &top()); break;                   // MEMOIZE
    case 'h': recall(number(1)); break;                                    // BINGET
    case 'j': recall(number(4)); break;                                    // LONG_BINGET
    case 'R': case 0x81: push({.kind = Call, .items = pop(2)}); break;     // REDUCE, NEWOBJ
    case 'b': pop(1); break;                                               // BUILD
    case 'Q': push({.kind = Persistent, .items = pop(1)}); break;          // BINPERSID
    case 'c': { std::string module = line(); pushGlobal(module, line()); break; } // GLOBAL
    case 0x93: { auto parts = pop(2); pushGlobal(parts[0]->text, parts[1]->text); break; } // STACK_GLOBAL
    default: require(false);
    }
    // clang-format on
  }

  void pushGlobal(const std::string &module, const std::string &name) {
    constexpr size_t kLongestName = 256;
    push({.kind = Global,
          .text = module.substr(0, kLongestName) + "." + name.substr(0, kLongestName)});
  }

  std::string_view rest;
  std::deque<Pickled> &values;
  std::vector<Pickled *> stack;
  std::vector<size_t> marks;
  std::unordered_map<uint64_t, Pickled *> memo;
};

} // namespace

Pickle::Pickle(std::string_view bytes) : top(Machine(bytes, values).run()) {}

} // namespace nnc::runtime
