// The only file that sees protobuf's classes.
#include "compiler/frontend/onnx/File.h"

#include "compiler/frontend/Limits.h"
#include "compiler/frontend/onnx/ExternalData.h"
#include "compiler/frontend/onnx/Parameters.h"
#include "layers/Shapes.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/xxhash.h"

#include <onnx-ml.pb.h>

namespace nnc::frontend::onnx {
namespace proto = ::onnx;
namespace {

/// Two bytes of a file can ask for a message of hundreds, so parsing has a budget.
class BoundedArena {
public:
  struct Exhausted {};

  explicit BoundedArena(size_t bytes) : arena(optionsFor(bytes)) {}

  google::protobuf::Arena arena;

private:
  static google::protobuf::ArenaOptions optionsFor(size_t bytes) {
    static thread_local size_t left;
    left = bytes;
    google::protobuf::ArenaOptions options;
    options.max_block_size = 1 << 20;
    options.block_alloc = [](size_t size) {
      if (size > left)
        throw Exhausted();
      left -= size;
      return ::operator new(size);
    };
    options.block_dealloc = [](void *block, size_t) { ::operator delete(block); };
    return options;
  }
};

bool isStandard(StringRef domain) { return domain.empty() || domain == "ai.onnx"; }

int64_t opsetAmong(const auto &imports, int64_t otherwise) {
  for (const proto::OperatorSetIdProto &each : imports)
    if (isStandard(each.domain()))
      return each.version();
  return otherwise;
}

llvm::StringMap<std::string> mapOf(const auto &entries) {
  llvm::StringMap<std::string> map;
  for (const proto::StringStringEntryProto &entry : entries)
    map[entry.key()] = entry.value();
  return map;
}

/// The low `width` bytes of each element.
std::string packed(const auto &elements, size_t width) {
  std::string bytes;
  bytes.reserve(elements.size() * width);
  for (const auto &element : elements)
    bytes.append(reinterpret_cast<const char *>(&element), width);
  return bytes;
}

std::string listNames(ArrayRef<std::string> names) {
  constexpr size_t kMostListed = 8;
  return llvm::join(llvm::map_range(names.take_front(kMostListed), printable), ", ") +
         (names.size() > kMostListed ? ", ..." : "");
}

} // namespace

class FileReader {
public:
  FileReader(File &file, StringRef path, Place place) : file(file), path(path), place(place) {}

  std::string read() && {
    std::unique_ptr<llvm::MemoryBuffer> bytes = open();
    BoundedArena memory(kOnnxStructureBytes + 4 * bytes->getBufferSize());
    auto *model = google::protobuf::Arena::CreateMessage<proto::ModelProto>(&memory.arena);
    try {
      if (!model->ParseFromArray(bytes->getBufferStart(), int(bytes->getBufferSize())) ||
          !model->has_graph())
        refuse(bytes->getBuffer().starts_with("version https://git-lfs")
                   ? "it is a pointer of Git LFS; run 'git lfs pull'"
                   : "it is damaged, or is no ONNX model");
    } catch (BoundedArena::Exhausted) {
      refuse("its graph is too large");
    }
    bytes.reset();
    readModel(*model);
    return std::move(listing);
  }

private:
  [[noreturn]] void refuse(const Twine &cause) const {
    throw ModelError(place, "cannot read '{}': {}", path, cause.str());
  }

  std::unique_ptr<llvm::MemoryBuffer> open() const {
    llvm::sys::fs::file_status status;
    if (std::error_code problem = llvm::sys::fs::status(path, status))
      refuse(problem.message());
    if (!llvm::sys::fs::is_regular_file(status))
      refuse("it is not a plain file");
    if (status.getSize() > INT32_MAX)
      refuse("an ONNX file can have at most 2 GiB; larger weights belong in external data");
    auto bytes = llvm::MemoryBuffer::getFile(path, false, /*RequiresNullTerminator=*/false);
    if (!bytes)
      refuse(bytes.getError().message());
    return std::move(*bytes);
  }

  void readModel(proto::ModelProto &model) {
    file.opset = opsetAmong(model.opset_import(), 1);
    if (file.opset > kNewestOpset)
      refuse(formatText("it has opset {}, and this nnc reads up to {}", file.opset, kNewestOpset));
    file.producer = model.producer_name();
    file.signature = mapOf(model.graph().metadata_props())
                         .lookup("pkg.torch.export.ExportedProgram.graph_signature");
    file.graph = readGraph(*model.mutable_graph());
    if (file.graph.outputs.empty())
      refuse("its graph has no output");
    for (proto::FunctionProto &function : *model.mutable_functions())
      file.functions[{function.domain(), function.name(), function.overload()}] =
          readFunction(function);
  }

  size_t addLine(const Twine &text) {
    if (file.lines.size() == kMaxOnnxNodes)
      refuse(formatText("it has more than {} nodes", kMaxOnnxNodes));
    file.lines.push_back(listing.size());
    listing += text.str() + "\n";
    return file.lines.size() - 1;
  }

  Function readFunction(proto::FunctionProto &given) {
    Function function{.opset = opsetAmong(given.opset_import(), file.opset)};
    addLine("function " + printable(given.name()));
    for (const std::string &name : given.input())
      function.body.inputs.push_back({name});
    for (const std::string &name : given.output())
      function.body.outputs.push_back({name});
    for (proto::AttributeProto &attribute : *given.mutable_attribute_proto())
      function.defaults.push_back(readAttribute(attribute));
    for (proto::NodeProto &node : *given.mutable_node())
      function.body.nodes.push_back(readNode(node));
    return function;
  }

  Graph readGraph(proto::GraphProto &given) {
    if (given.sparse_initializer_size() > 0)
      refuse("nnc does not read sparse initializers");
    Graph graph;
    llvm::StringSet<> initialized;
    for (proto::TensorProto &tensor : *given.mutable_initializer()) {
      if (!initialized.insert(tensor.name()).second)
        refuse("two initializers are called '" + printable(tensor.name()) + "'");
      graph.initializers.push_back(readData(tensor));
    }
    for (const proto::ValueInfoProto &input : given.input())
      if (!initialized.contains(input.name()))
        graph.inputs.push_back(readDeclaration(input, "input"));
    for (proto::NodeProto &node : *given.mutable_node())
      graph.nodes.push_back(readNode(node));
    for (const proto::ValueInfoProto &output : given.output())
      graph.outputs.push_back(readDeclaration(output, "output"));
    for (const proto::ValueInfoProto &value : given.value_info())
      graph.values.push_back(readDeclaration(value));
    return graph;
  }

  /// Only one with a `role` gets a line.
  Declaration readDeclaration(const proto::ValueInfoProto &given, StringRef role = "") {
    const proto::TypeProto::Tensor &type = given.type().tensor_type();
    Declaration value{.name = given.name(),
                      .type = DataType(type.elem_type()),
                      .metadata = mapOf(given.metadata_props())};
    if (type.has_shape())
      value.shape.emplace();
    std::vector<std::string> sizes;
    for (const proto::TensorShapeProto::Dimension &each : type.shape().dim()) {
      // Some exporters write -1 for a size that they do not know.
      bool isKnown = each.has_dim_value() && each.dim_value() >= 0;
      value.shape->push_back(
          {isKnown ? std::optional(each.dim_value()) : std::nullopt, each.dim_param()});
      sizes.push_back(isKnown ? std::to_string(each.dim_value()) : each.dim_param());
    }
    if (!role.empty())
      value.line = addLine(formatText("{} {}: {} [{}]", role, printable(value.name),
                                      nameOf(value.type), listNames(sizes)));
    return value;
  }

  Node readNode(proto::NodeProto &given) {
    Node node{.name = given.name(),
              .op = given.op_type(),
              .domain = isStandard(given.domain()) ? "" : given.domain(),
              .overload = given.overload(),
              .inputs = {given.input().begin(), given.input().end()},
              .outputs = {given.output().begin(), given.output().end()},
              .origin = mapOf(given.metadata_props()).lookup("pkg.torch.onnx.fx_node")};
    node.line = addLine(formatText("{} = {}({})", listNames(node.outputs), printable(node.op),
                                   listNames(node.inputs)));
    for (proto::AttributeProto &attribute : *given.mutable_attribute())
      node.attributes.push_back(readAttribute(attribute));
    return node;
  }

  Attribute readAttribute(proto::AttributeProto &given) {
    Attribute attribute{.name = given.name(),
                        .reference = given.ref_attr_name(),
                        .integers = {given.ints().begin(), given.ints().end()},
                        .reals = {given.floats().begin(), given.floats().end()},
                        .texts = {given.strings().begin(), given.strings().end()}};
    if (given.has_i() || given.type() == proto::AttributeProto::INT)
      attribute.integers = {given.i()};
    if (given.has_f() || given.type() == proto::AttributeProto::FLOAT)
      attribute.reals = {given.f()};
    if (given.has_s() || given.type() == proto::AttributeProto::STRING)
      attribute.texts = {given.s()};
    if (given.has_t())
      attribute.tensor = std::make_shared<Data>(readData(*given.mutable_t()));
    if (given.has_g())
      attribute.graph = std::make_shared<Graph>(readGraph(*given.mutable_g()));
    return attribute;
  }

  Data readData(proto::TensorProto &given) {
    Data data{.name = given.name(),
              .type = DataType(given.data_type()),
              .shape = {given.dims().begin(), given.dims().end()}};
    std::string what = "the tensor '" + printable(data.name) + "'";
    if (llvm::any_of(data.shape,
                     [](int64_t size) { return size < 0 || size > layers::kMaxElements; }))
      refuse(what + " has an impossible size");
    if (layers::Check problem = layers::checkShape(data.shape))
      refuse(what + " is too large: " + problem->message);
    int64_t width = bytesOf(data.type), wanted = width * layers::staticElements(data.shape);
    if (width == 0)
      return data;
    data.bytes = given.data_location() == proto::TensorProto::EXTERNAL
                     ? readExternal(mapOf(given.external_data()), wanted, what)
                     : StringRef(file.ownBytes.emplace_back(takeBytes(given, data.type)));
    if (std::ssize(data.bytes) != wanted)
      refuse(formatText("{} of shape {} needs {} bytes, but has {}", what,
                        layers::describe(data.shape), wanted, data.bytes.size()));
    return data;
  }

  static std::string takeBytes(proto::TensorProto &given, DataType type) {
    if (given.has_raw_data())
      return std::move(*given.mutable_raw_data());
    size_t width = bytesOf(type);
    return type == DataType::Float    ? packed(given.float_data(), width)
           : type == DataType::Double ? packed(given.double_data(), width)
           : type == DataType::Int64  ? packed(given.int64_data(), width)
                                      : packed(given.int32_data(), width);
  }

  StringRef readExternal(const llvm::StringMap<std::string> &keys, int64_t wanted, StringRef what) {
    llvm::Expected<StringRef> bytes = external.read(keys, wanted);
    if (!bytes)
      refuse(what + " " + toString(bytes.takeError()));
    return *bytes;
  }

  File &file;
  StringRef path;
  Place place;
  ExternalData external{path, file.externalFiles};
  std::string listing;
};

File::File(StringRef path, llvm::SourceMgr &sources, Place place) {
  auto text = llvm::MemoryBuffer::getMemBufferCopy(FileReader(*this, path, place).read(), path);
  listing = sources.getMemoryBuffer(sources.AddNewSourceBuffer(std::move(text), {}))->getBuffer();
  paths = {path.str()};
  llvm::append_range(paths, llvm::map_range(externalFiles.keys(), std::mem_fn(&StringRef::str)));
  findParameters(*this);
}

const Function *File::functionOf(const Node &node) const {
  auto found = functions.find({node.domain, node.op, node.overload});
  return found == functions.end() ? nullptr : &found->second;
}

bool File::hasParameters() const {
  return llvm::any_of(graph.initializers,
                      [](const Data &data) { return data.use != Data::Use::Constant; });
}

uint64_t File::hash() const {
  std::string text = listing.str();
  llvm::raw_string_ostream out(text);
  auto addData = [&](const Data &data) {
    out << layers::describe(data.shape)
        << (data.use == Data::Use::Constant ? llvm::xxh3_64bits(data.bytes) : 0);
  };
  llvm::for_each(graph.initializers, addData);
  for (const Node &node : graph.nodes)
    for (const Attribute &attribute : node.attributes) {
      out << attribute.name;
      llvm::interleaveComma(attribute.integers, out);
      llvm::interleaveComma(attribute.reals, out);
      llvm::interleaveComma(attribute.texts, out);
      if (attribute.tensor)
        addData(*attribute.tensor);
    }
  return llvm::xxh3_64bits(text);
}

std::string nameOf(DataType type) {
  return proto::TensorProto::DataType_IsValid(int(type))
             ? proto::TensorProto::DataType_Name(int(type))
             : "type " + std::to_string(int(type));
}

int64_t bytesOf(DataType type) {
  using enum DataType;
  return type == Uint8 || type == Bool         ? 1
         : type == Float16 || type == Bfloat16 ? 2
         : type == Float || type == Int32      ? 4
         : type == Double || type == Int64     ? 8
                                               : 0;
}

double Data::at(int64_t index) const {
  using namespace llvm::support::endian;
  const char *element = bytes.data() + index * bytesOf(type);
  switch (type) {
  case DataType::Float:
    return std::bit_cast<float>(read32le(element));
  case DataType::Double:
    return std::bit_cast<double>(read64le(element));
  case DataType::Float16:
    return APFloat(APFloat::IEEEhalf(), APInt(16, read16le(element))).convertToDouble();
  case DataType::Bfloat16:
    return std::bit_cast<float>(uint32_t(read16le(element)) << 16);
  case DataType::Int32:
    return int32_t(read32le(element));
  case DataType::Int64:
    return double(int64_t(read64le(element)));
  case DataType::Bool:
    return *element != 0;
  default:
    return uint8_t(*element);
  }
}

std::string printable(StringRef name) {
  std::string text;
  llvm::raw_string_ostream out(text);
  llvm::printEscapedString(name.take_front(kMaxNameLength), out);
  return text;
}

std::string newIdentifier(StringRef name, llvm::StringSet<> &taken) {
  std::string stem = name.take_front(kMaxNameLength).str();
  std::ranges::replace_if(stem, [](char c) { return !llvm::isAlnum(c); }, '_');
  if (stem.empty() || !llvm::isAlpha(stem.front()))
    stem.insert(0, "n");
  std::string identifier = stem;
  for (size_t number = taken.size(); !taken.insert(identifier).second; ++number)
    identifier = formatText("{}_{}", stem, number);
  return identifier;
}

} // namespace nnc::frontend::onnx
