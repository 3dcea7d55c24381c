// Every name that comes from the model follows a prefix, so none is a keyword.

#include "targets/function/Function.h"

#include "passes/analysis/Rows.h"
#include "targets/function/Names.h"
#include "targets/function/Vectors.h"
#include "targets/source/Printer.h"
#include "targets/source/Scalars.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <set>

namespace nnc::function {
namespace {

using llvm::formatv;
using source::Access;
using source::Expr;

constexpr size_t kColumns = 100;

/// The items with commas between them, in indented lines.
std::string wrapped(ArrayRef<std::string> items) {
  std::string text;
  size_t column = kColumns;
  for (const std::string &item : items) {
    bool breaks = column + item.size() + 3 > kColumns;
    text += text.empty() ? "" : ",";
    text += (breaks ? "\n    " : " ") + item;
    column = (breaks ? 4 : column + 2) + item.size();
  }
  return text;
}

/// One sample's part of a tensor, such as `f32 [28, 28]`.
std::string describe(nn::GlobalOp global) {
  RankedTensorType type = global.getTensorType();
  ArrayRef<int64_t> shape = type.getShape().drop_front(!type.hasStaticShape());
  Type element = type.getElementType();
  return formatv("'{0}', {1} [{2:$[, ]}]", source::harmless(global.getLabel()),
                 element.isInteger(8)    ? "u8"
                 : element.isInteger(32) ? "i32"
                 : element.isF16()       ? "f16"
                                         : "f32",
                 llvm::make_range(shape.begin(), shape.end()));
}

class Writer : public source::Language, public Memories {
public:
  Writer(sample::FunctionOp function, const Origin &origin, const Style &style)
      : Language(style.language->spellings), function(function), kernel(function.lookupKernel()),
        origin(origin), style(style), forms(*style.language) {
    code.helperPrefix = style.name + "_";
    for (auto tensor : function.argumentsOf<nn::GlobalOp>())
      tensors.insert(tensor);
    origin.text.split(lines, '\n');
    declareArenas();
    declareCompactBuffer();
    declareTextures();
    declareTensors(nn::Role::Input);
    declareWords();
    declareTensors(nn::Role::Output);
    declareArrays();
  }

  source::Lanes load(const Access &access) override {
    return {element(access.memory, access.index)};
  }

  Operation *globalOf(Value memory) const override { return tensors.lookup(memory); }
  Expr word(Expr index) override { return code.pure(spellings.word, compactWord, index); }

  Expr element(Value memory, Expr index) override {
    nn::GlobalOp global = tensors.lookup(memory);
    if (global && global->hasAttr(sample::kTexture))
      return texel(memory, index);
    if (global && global->hasAttr(sample::kOffset))
      return compactElement(global, index);
    const Array &array = arrays.at(memory);
    index = code.add(index, array.offset);
    // Arrays are written again, but never in the loops that read their earlier values.
    bool mayChange = memory.getDefiningOp() && !code.isInBlock();
    Expr element = mayChange ? code.read(array.type, array.element, index)
                             : code.pure(array.type, array.element, index);
    return isSigned(array) ? code.pure(spellings.word, spellings.toWord, element) : element;
  }

  std::optional<source::Lanes> printOwn(Operation *op, ArrayRef<Expr> operands) override {
    using namespace sample;
    if (auto store = dyn_cast<StoreVectorOp>(op)) {
      vectors().store(store, operands[0], arrays.at(store.getMemory()).element);
      return source::Lanes();
    }
    Expr result =
        TypeSwitch<Operation *, Expr>(op)
            .Case([&](LoadVectorOp load) { return vectors().load(load); })
            .Case([&](SplatOp splat) { return vectors().splat(splat); })
            .Case([&](ApplyOp map) { return vectors().apply(map, operands); })
            .Case([&](ProductOp product) { return vectors().multiply(product, operands[0]); })
            .Case([&](FilterChannelOp filter) {
              return channelOf(filter.getMemory(), forms.textures->filter, operands.drop_front());
            })
            .Default(nullptr);
    return result ? std::optional(source::Lanes{result}) : std::nullopt;
  }

  void store(const Access &access, ArrayRef<Expr> lanes) override {
    const Array &array = arrays.at(access.memory);
    code.statement(array.element + " = $1;",
                   {access.index, isSigned(array) ? asSigned(*this, lanes[0]) : lanes[0]});
  }

  std::pair<std::string, Expr> atomic(thread::AtomicKind, const Access &) override {
    llvm_unreachable("one thread has no atomics");
  }
  Expr launchConstant(int64_t position) override { return code.atom(words[position]); }
  int64_t sharedBytes() const override { return 0; }

  /// Quotes the lines of the model that a loop works for, where they change.
  void introduce(Operation *op) override {
    constexpr size_t kLongestQuote = 80;
    if (!isa<scf::ForOp, sample::ProductOp>(op))
      return;
    std::set<size_t> numbers;
    op->walk([&](Operation *inner) {
      auto place = dyn_cast<FileLineColLoc>(inner->getLoc());
      if (place && place.getFilename() == origin.file && place.getLine() <= lines.size())
        numbers.insert(place.getLine());
    });
    for (size_t number : numbers) {
      StringRef line = lines[number - 1].trim();
      line.consume_front("- ");
      if (!quoted.contains(number))
        code.comment(formatv("{0}: {1}{2}", number, line.take_front(kLongestQuote),
                             line.size() > kLongestQuote ? "..." : "")
                         .str());
    }
    quoted = std::move(numbers);
  }

  std::string file(StringRef, const source::Code::Text &text) override {
    std::string whole = formatv("// {0}\n//\n{1}", source::harmless(origin.title), legend);
    if (localBytes)
      whole += formatv("//\n// Its arrays take {0} bytes of a thread's own memory.\n", localBytes);
    auto paragraph = [&](const Twine &part) { whole += ("\n" + part + "\n").str(); };
    if (vectorPrinter && !forms.halves->need.empty())
      whole += formatv("// It needs {0}.\n", forms.halves->need);
    if (vectorPrinter && !forms.halves->directive.empty())
      paragraph(forms.halves->directive +
                (style.isCooperative ? "\n#extension GL_NV_cooperative_vector : require" : ""));
    if (!forms.preamble.empty())
      paragraph(forms.preamble);
    for (const std::string &global : globals)
      paragraph(global);
    for (StringRef helper : llvm::split(text.helpers, "\n\n"))
      if (!helper.empty())
        paragraph(forms.qualifiers + helper);

    auto header = [&](StringRef list) {
      return forms.qualifiers.str() + formatv(forms.header, style.name, list).str();
    };
    std::string oneLine = header(llvm::join(arguments, ", "));
    paragraph((oneLine.size() + 2 <= kColumns ? oneLine : header(wrapped(arguments))) + " {\n" +
              locals + text.body + "}");
    return whole;
  }

private:
  struct Array {
    StringRef type;
    /// Of the index `$0`.
    std::string element;
    int64_t offset = 0;
  };

  static std::string declare(const char *form, StringRef type, StringRef name, int64_t count = 0,
                             StringRef elements = "") {
    return formatv(/*Validate=*/false, form, type, name, count, elements);
  }

  bool isSigned(const Array &array) const { return array.type == spellings.signedWord; }

  void explain(StringRef name, const Twine &meaning) {
    legend += ("//   " + name + ": " + meaning + "\n").str();
  }

  void addArgument(std::string declaration, StringRef name, bool isUsed) {
    arguments.push_back(std::move(declaration));
    if (!isUsed && forms.discard)
      locals += "  " + declare(forms.discard, "", name) + "\n";
  }

  void declareArenas() {
    std::map<int64_t, SmallVector<std::pair<Value, int64_t>>> arenas;
    for (auto [value, global] : tensors)
      if (auto place = origin.places.find(global);
          place != origin.places.end() && !global->hasAttr(sample::kTexture))
        arenas[place->second.arena].emplace_back(value, place->second.offset);
    for (const auto &[number, held] : arenas) {
      bool isUsed = llvm::any_of(held, [](auto tensor) { return !tensor.first.use_empty(); });
      std::string element = declareArena(number, isUsed);
      for (auto [value, offset] : held)
        arrays[value] = {spellings.real, element, offset};
    }
  }

  /// Gives the spelling of its elements.
  std::string declareArena(int64_t number, bool isUsed) {
    std::string suffix = number ? formatv("_{0}", number).str() : "";
    std::string buffer = formatv("the buffer 'parameters{0}' of the model's bundle",
                                 number ? "." + std::to_string(number) : "");
    if (!style.reader.empty()) {
      explain(style.reader + suffix + "(i)", "yours to define, as float i of " + buffer);
      return style.reader + suffix + "($0)";
    }
    std::string name = names.claim((forms.bind ? style.name + "_" : "") + "parameters" + suffix);
    explain(name, buffer);
    declareBuffer(spellings.real, name, number, isUsed);
    return name + "[$0]";
  }

  Binding bindingAt(int64_t number, uint32_t count = 1) {
    freeBinding = number + count;
    return {style.binding.set, style.binding.number + uint32_t(number)};
  }

  void declareBuffer(StringRef type, StringRef name, int64_t number, bool isUsed) {
    if (forms.bind)
      globals.push_back(forms.bind(type, name, bindingAt(number)));
    else
      addArgument(declare(forms.pointer, type, name), name, isUsed);
  }

  //===--- The compact buffer ---===//

  void declareCompactBuffer() {
    if (origin.compactBytes == 0)
      return;
    std::string buffer = formatv("the {0} bytes that the entry '{1}' writes", origin.compactBytes,
                                 source::harmless(origin.packEntry));
    if (!style.reader.empty()) {
      explain(style.reader + "(i)", "yours to define, as unsigned word i of " + buffer);
      compactWord = style.reader + "($0)";
      return;
    }
    compactName = names.claim((forms.bind ? style.name + "_" : "") + "weights");
    compactWord = compactName + "[$0]";
    explain(compactName, buffer);
    declareBuffer(spellings.word, compactName, 0, llvm::any_of(tensors, [](auto tensor) {
                    return tensor.second->hasAttr(sample::kOffset) && !tensor.first.use_empty();
                  }));
    if (!style.isCooperative)
      return;
    matricesName = names.claim(style.name + "_matrices");
    explain(matricesName, "the matrices of that buffer, converted to the device's layout");
    declareBuffer(spellings.word, matricesName, 1, true);
  }

  Expr compactElement(nn::GlobalOp global, Expr index) {
    Type type = global.getTensorType().getElementType();
    unsigned bits = type.isInteger(1) ? 8 : type.getIntOrFloatBitWidth();
    unsigned places = llvm::Log2_32(32 / bits);
    Expr x =
        word(code.add(code.shiftRight(index, places), *sample::numberOn(global, sample::kOffset)));
    if (places > 0) {
      Expr shift = code.shiftLeft(code.lowBits(index, places), llvm::Log2_32(bits));
      x = code.lowBits(code.pure(spellings.word, "$0 >> $1", {x, shift}), bits);
    }
    if (!isa<FloatType>(type))
      return x;
    return type.isF16()
               ? code.pure(spellings.real, spellings.halfFromBits, x)
               : code.pure(spellings.real, spellings.realFromBits, code.shiftLeft(x, 32 - bits));
  }

  VectorPrinter &vectors() {
    if (!vectorPrinter)
      vectorPrinter = style.isCooperative
                          ? cooperativeVectors(*this, *this, compactName, matricesName)
                          : packedVectors(*this, *this, forms);
    return *vectorPrinter;
  }

  //===--- Textures ---===//

  void declareTextures() {
    for (auto [value, global] : tensors) {
      if (!global->hasAttr(sample::kTexture))
        continue;
      std::string name = names.claim(style.name + "_texture_" + global.getLabel());
      explain(name, describe(global) + ", as a texture");
      globals.push_back(
          forms.textures->declare(name, bindingAt(freeBinding, forms.textures->bindings)));
      arrays[value] = {spellings.real, name};
    }
  }

  /// `place` has the two coordinates and the channel.
  Expr channelOf(Value texture, const char *lookup, ArrayRef<Expr> place) {
    return code.pure(spellings.real, formatv(lookup, arrays.at(texture).element).str() + "[$3]",
                     {place[0], place[1], code.shiftRight(place[2], 2), code.lowBits(place[2], 2)});
  }

  Expr texel(Value texture, Expr index) {
    ArrayRef<int64_t> shape = tensors.lookup(texture).getTensorType().getShape().take_back(3);
    auto divide = [&](const char *how, Expr x, int64_t by) {
      return code.pure(spellings.word, how, {x, code.word(by)});
    };
    Expr position = divide("$0 / $1", index, shape[2]);
    return channelOf(texture, forms.textures->fetch,
                     {divide("$0 % $1", position, shape[1]), divide("$0 / $1", position, shape[1]),
                      divide("$0 % $1", index, shape[2])});
  }

  //===--- Arguments and arrays ---===//

  void declareTensors(nn::Role role) {
    bool isOutput = role == nn::Role::Output;
    for (auto [value, global] : tensors) {
      if (global.getRole() != role || global->hasAttr(sample::kTexture))
        continue;
      RankedTensorType tensor = global.getTensorType();
      Type element = tensor.getElementType();
      StringRef type = element.isInteger(32) ? spellings.signedWord : typeOf(element);
      std::string name = names.claim((isOutput ? "out_" : "in_") + global.getLabel());
      explain(name, describe(global));
      addArgument(
          declare(isOutput ? forms.output : forms.input, type, name, staticSize(tensor.getShape())),
          name, !value.use_empty());
      arrays[value] = {type, (isOutput ? declare(forms.outputArray, type, name) : name) + "[$0]"};
    }
  }

  void declareWords() {
    DenseSet<size_t> used;
    kernel.walk([&](thread::LaunchConstantOp constant) { used.insert(constant.getPosition()); });
    for (auto [position, word] :
         llvm::enumerate(function.getScalars().getAsValueRange<StringAttr>())) {
      const std::string &name = words.emplace_back(names.claim("in_" + word));
      explain(name, word == sample::kRow ? "the sample's position in its batch"
                                         : "the control scalar '" + word.str() + "'");
      addArgument(declare(forms.word, spellings.word, name), name, used.contains(position));
    }
  }

  SmallVector<std::string> literalsOf(DenseElementsAttr table) const {
    if (table.getElementType().isInteger())
      return llvm::map_to_vector(table.getValues<uint32_t>(), source::wordLiteral);
    return llvm::map_to_vector(table.getValues<float>(), [&](float x) {
      return source::realLiteral(x, spellings.hasHexFloats);
    });
  }

  void declareArrays() {
    for (auto [value, table] : function.argumentsOf<sample::TableOp>()) {
      DenseElementsAttr values = table.getValues();
      StringRef type = typeOf(values.getElementType()), label = table.getLabel();
      std::string name = names.claim(style.name + "_table" + (label.empty() ? "" : "_") + label);
      globals.push_back(
          declare(forms.table, type, name, values.size(), wrapped(literalsOf(values))));
      arrays[value] = {type, name + "[$0]"};
    }
    for (auto array : kernel.getOps<thread::SharedOp>()) {
      std::string name = code.freshName("t");
      StringRef type = typeOf(array.getElement());
      locals += "  " + declare(forms.local, type, name, int64_t(array.getCount())) + "\n";
      localBytes += sample::localBytesOf(array);
      arrays[array] = {type, name + "[$0]"};
    }
  }

  sample::FunctionOp function;
  thread::KernelOp kernel;
  const Origin &origin;
  const Style &style;
  const function::Language &forms;
  SmallVector<StringRef> lines;
  std::set<size_t> quoted;

  Names names;
  llvm::MapVector<Value, nn::GlobalOp> tensors;
  DenseMap<Value, Array> arrays;
  std::vector<std::string> words, arguments, globals;
  std::string legend, locals;
  int64_t localBytes = 0, freeBinding = 0;
  /// The second spells a word of the index `$0`.
  std::string compactName, compactWord, matricesName;
  std::unique_ptr<VectorPrinter> vectorPrinter;
};

} // namespace

FailureOr<std::string> print(sample::FunctionOp function, const Origin &origin,
                             const Style &style) {
  for (auto [value, table] : function.argumentsOf<sample::TableOp>())
    if (int64_t size = table.getValues().size(); size > style.language->longestTable)
      return emitError(table.getLoc())
             << "this needs a constant of " << size << " numbers, but one in "
             << style.language->name << " can hold " << style.language->longestTable
             << "; keep it as a parameter in a buffer, without --weights";
  Writer writer(function, origin, style);
  FailureOr<KernelCode> code = source::printKernel(function.lookupKernel(), writer);
  if (failed(code))
    return failure();
  return std::move(code->bytes);
}

} // namespace nnc::function
