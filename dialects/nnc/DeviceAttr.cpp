// Reads, prints and checks `#nnc.device`.

#include "dialects/nnc/Dialect.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringSet.h"

namespace nnc {
namespace {

void forEachField(const Device &, auto visit) {
  visit("threads", &Device::threads);
  visit("shared_bytes", &Device::sharedBytes);
  visit("scratchpad", &Device::scratchpad);
  visit("buffer_bytes", &Device::bufferBytes);
  visit("bindings", &Device::bindings);
  visit("subgroup_size", &Device::subgroupSize);
  visit("shuffle_lanes", &Device::shuffleLanes);
  visit("vector_lanes", &Device::vectorLanes);
  visit("matrix_units", &Device::matrixUnits);
  visit("fragment_stores", &Device::fragmentStores);
  visit("half_storage", &Device::halfStorage);
  visit("packed_halves", &Device::packedHalves);
  visit("rounds_halves", &Device::roundsHalves);
  visit("prefetch", &Device::prefetch);
  visit("async_copies", &Device::asyncCopies);
  visit("special_functions", &Device::specialFunctions);
  visit("sine_instructions", &Device::sineInstructions);
  visit("keeps_loops", &Device::keepsLoops);
  visit("multiprocessors", &Device::multiprocessors);
  visit("shared_bytes_per_multiprocessor", &Device::sharedBytesPerMultiprocessor);
  visit("registers_per_multiprocessor", &Device::registersPerMultiprocessor);
  visit("threads_per_multiprocessor", &Device::threadsPerMultiprocessor);
  visit("registers", &Device::registers);
  visit("gigabytes_per_second", &Device::gigabytesPerSecond);
  visit("launch_nanoseconds", &Device::launchNanoseconds);
  visit("megahertz", &Device::megahertz);
  visit("lanes", &Device::lanes);
  visit("matrix_multiply_adds", &Device::matrixMultiplyAdds);
  visit("cache_bytes", &Device::cacheBytes);
}

void forEachField(const MatrixUnit &, auto visit) {
  visit("m", &MatrixUnit::m);
  visit("n", &MatrixUnit::n);
  visit("k", &MatrixUnit::k);
  visit("max_n", &MatrixUnit::maxN);
  visit("operand", &MatrixUnit::operand);
  visit("accumulator", &MatrixUnit::accumulator);
  visit("subgroup_size", &MatrixUnit::subgroupSize);
  visit("subgroups", &MatrixUnit::subgroups);
  visit("layout", &MatrixUnit::layout);
  visit("reads_shared", &MatrixUnit::readsShared);
}

/// A field that is written as one of a few keywords, which are listed in the order of its values.
template <typename Field>
concept Keyword = std::is_enum_v<Field> || std::is_same_v<Field, bool>;

SmallVector<StringRef> keywordsOf(bool) { return {"false", "true"}; }
SmallVector<StringRef> keywordsOf(NumberFormat) { return {"f16", "bf16", "tf32", "f32"}; }
SmallVector<StringRef> keywordsOf(MatrixLayout) { return {"fragments", "probed", "opaque"}; }

/// What it reads may point into it.
class Reader {
public:
  explicit Reader(AsmParser &parser) : parser(parser) {}

  ParseResult readRecord(auto &record, StringRef what) {
    llvm::StringSet<> seen;
    return parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater, [&]() -> ParseResult {
      SMLoc at = parser.getCurrentLocation();
      StringRef key;
      if (parser.parseKeyword(&key) || parser.parseEqual())
        return failure();
      if (!seen.insert(key).second)
        return parser.emitError(at) << "'" << key << "' is given twice";
      std::optional<ParseResult> result;
      SmallVector<StringRef> keys;
      forEachField(record, [&](StringRef name, auto field) {
        keys.push_back(name);
        if (name == key)
          result = read(record.*field);
      });
      if (result)
        return *result;
      return parser.emitError(at) << what << " has no '" << key << "'; its keys are "
                                  << llvm::join(keys, ", ");
    });
  }

private:
  ParseResult read(int64_t &number) {
    SMLoc at = parser.getCurrentLocation();
    if (parser.parseInteger(number))
      return failure();
    return number >= 0 ? success() : parser.emitError(at, "expected a number that is not negative");
  }

  template <Keyword Field>
  ParseResult read(Field &field) {
    SmallVector<StringRef> keywords = keywordsOf(field);
    for (auto [number, keyword] : llvm::enumerate(keywords))
      if (succeeded(parser.parseOptionalKeyword(keyword))) {
        field = Field(number);
        return success();
      }
    return parser.emitError(parser.getCurrentLocation())
           << "expected one of " << llvm::join(keywords, ", ");
  }

  ParseResult read(ArrayRef<MatrixUnit> &field) {
    ParseResult result = parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
      return readRecord(units.emplace_back(), "a matrix unit");
    });
    field = units;
    return result;
  }

  AsmParser &parser;
  SmallVector<MatrixUnit> units;
};

class Writer {
public:
  explicit Writer(AsmPrinter &out) : out(out) {}

  /// Leaves out the fields that have their defaults.
  template <typename Record>
  void writeRecord(const Record &record) {
    const Record defaults;
    llvm::ListSeparator comma;
    out << "<";
    forEachField(record, [&](StringRef name, auto field) {
      if (record.*field == defaults.*field)
        return;
      out << StringRef(comma) << name << " = ";
      write(record.*field);
    });
    out << ">";
  }

private:
  void write(int64_t number) { out << number; }
  void write(Keyword auto field) { out << keywordsOf(field)[size_t(field)]; }
  void write(ArrayRef<MatrixUnit> units) {
    out << "[";
    llvm::interleaveComma(units, out, [&](const MatrixUnit &unit) { writeRecord(unit); });
    out << "]";
  }

  AsmPrinter &out;
};

} // namespace

Attribute DeviceAttr::parse(AsmParser &parser, Type) {
  SMLoc at = parser.getCurrentLocation();
  Reader reader(parser);
  Device device;
  if (reader.readRecord(device, "a device"))
    return {};
  return parser.getChecked<DeviceAttr>(at, parser.getContext(), device);
}

void DeviceAttr::print(AsmPrinter &printer) const { Writer(printer).writeRecord(getValue()); }

// NOLINTNEXTLINE(performance-unnecessary-value-param): TableGen declares it.
LogicalResult DeviceAttr::verify(function_ref<InFlightDiagnostic()> emitError, Device device) {
  if (std::min({device.threads, device.multiprocessors, device.registers, device.lanes,
                device.gigabytesPerSecond}) < 1)
    return emitError() << "a device needs at least one thread, multiprocessor and register, a lane "
                          "and some bandwidth";
  for (int64_t lanes : {device.subgroupSize, device.shuffleLanes, device.vectorLanes})
    if (lanes != 0 && !llvm::isPowerOf2_64(lanes))
      return emitError() << "a number of lanes must be a power of two, and " << lanes << " is not";
  for (const MatrixUnit &unit : device.matrixUnits) {
    if (std::min({unit.m, unit.n, unit.k, unit.subgroups}) < 1)
      return emitError() << "a matrix unit needs 'm', 'n', 'k' and 'subgroups' of at least 1";
    if (unit.m % unit.subgroups != 0 || unit.maxN % unit.n != 0)
      return emitError() << "a matrix unit's 'subgroups' must divide 'm', and its 'n' 'max_n'";
    if (unit.subgroupSize != device.subgroupSize)
      return emitError() << "a matrix unit has subgroups of " << unit.subgroupSize
                         << ", but its device has subgroups of " << device.subgroupSize;
  }
  return success();
}

} // namespace nnc
