// Makes NAME.o. The kernels are not compiled again: their objects' bytes and relocations are
// written out as assembly, beside the tables.

#include "compiler/linkable/Linkable.h"
#include "compiler/linkable/Tables.h"
#include "targets/cpu/Processor.h"
#include "targets/llvm/CodeGen.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/Object/ELFObjectFile.h"

namespace nnc::linkable {
namespace {

namespace object = llvm::object;

/// The loader fills in the pointers, and then protects them.
StringRef constantsFor(OperatingSystem system) {
  return system == OperatingSystem::Windows ? ".section .rdata,\"dr\"\n"
                                            : ".section .data.rel.ro,\"aw\"\n";
}

/// On Windows, a file's own label is that of a function which calls this one.
std::string systemVLabelOf(const File &file) { return file.label + "_sysv"; }

class KernelCopier {
public:
  KernelCopier(const File &file, OperatingSystem system, raw_ostream &out)
      : file(file), system(system), out(out),
        kernel(cantFail(object::ObjectFile::createObjectFile({file.bytes, file.label}))) {}

  void run() {
    for (object::SectionRef section : kernel->sections())
      if (isLoaded(section))
        copy(section);
    for (object::ELFSymbolRef symbol : kernel->symbols())
      if (symbol.getELFType() == llvm::ELF::STT_FUNC && cantFail(symbol.getName()) == file.function)
        label(symbol);
  }

private:
  static bool isLoaded(object::ELFSectionRef section) {
    return section.getFlags() & llvm::ELF::SHF_ALLOC && cantFail(section.getName()) != ".eh_frame";
  }

  std::string addressOf(object::SectionRef section, uint64_t offset) const {
    return llvm::formatv(".L{0}_{1}+{2}", file.label, section.getIndex(), offset);
  }

  std::string addressOf(object::SymbolRef symbol) const {
    return addressOf(*cantFail(symbol.getSection()), cantFail(symbol.getValue()));
  }

  std::string targetOf(object::ELFRelocationRef relocation) const {
    return llvm::formatv("{0}+{1}", addressOf(*relocation.getSymbol()),
                         cantFail(relocation.getAddend()));
  }

  /// By their offsets.
  std::map<uint64_t, object::ELFRelocationRef> relocationsIn(object::SectionRef site) const {
    std::map<uint64_t, object::ELFRelocationRef> found;
    for (object::SectionRef section : kernel->sections())
      for (object::ELFRelocationRef relocation : section.relocations())
        if (*cantFail(section.getRelocatedSection()) == site)
          found.emplace(relocation.getOffset(), relocation);
    return found;
  }

  void copy(object::SectionRef section) {
    out << (section.isText() ? ".text\n" : constantsFor(system)) << ".balign "
        << section.getAlignment().value() << "\n.L" << file.label << "_" << section.getIndex()
        << ":\n";
    system == OperatingSystem::Windows ? copyWithExpressions(section)
                                       : copyWithRelocations(section);
  }

  void copy(StringRef bytes) {
    printLiteral(bytes, out << ".ascii ");
    out << "\n";
  }

  void copyWithRelocations(object::SectionRef section) {
    copy(cantFail(section.getContents()));
    for (auto [offset, relocation] : relocationsIn(section)) {
      SmallString<32> type;
      relocation.getTypeName(type);
      out << ".reloc " << addressOf(section, offset) << ", " << type << ", " << targetOf(relocation)
          << "\n";
    }
  }

  /// COFF has other relocations, which the assembler makes from these. A kernel for x86-64 has only
  /// whole addresses and distances of 32 bits.
  void copyWithExpressions(object::SectionRef section) {
    StringRef bytes = cantFail(section.getContents());
    uint64_t done = 0;
    for (auto [offset, relocation] : relocationsIn(section)) {
      copy(bytes.slice(done, offset));
      bool isWhole = relocation.getType() == llvm::ELF::R_X86_64_64;
      out << (isWhole ? ".8byte " : ".4byte ") << targetOf(relocation) << (isWhole ? "\n" : "-.\n");
      done = offset + (isWhole ? 8 : 4);
    }
    copy(bytes.substr(done));
  }

  void label(object::ELFSymbolRef function) {
    if (system == OperatingSystem::Windows)
      out << ".set " << systemVLabelOf(file) << ", " << addressOf(function) << "\n";
    else
      out << llvm::formatv(".set {0}, {1}\n.type {0}, @function\n.size {0}, {2}\n", file.label,
                           addressOf(function), function.getSize());
  }

  const File &file;
  OperatingSystem system;
  raw_ostream &out;
  std::unique_ptr<object::ObjectFile> kernel;
};

void copyData(const File &file, OperatingSystem system, raw_ostream &out) {
  printLiteral(file.bytes, out << constantsFor(system) << ".balign 8\n"
                               << file.label << ": .ascii ");
  out << "\n";
}

/// Lays a struct out as the ABIs of x86-64 and AArch64 do: each member is aligned to its size, and
/// the whole to the largest. Its texts are added to `texts`, and labelled by their places there.
void printRow(const Row &row, std::vector<StringRef> &texts, raw_ostream &out) {
  size_t largest = 0;
  auto member = [&](size_t bytes, const auto &value) {
    largest = std::max(largest, bytes);
    out << ".balign " << bytes << "\n." << bytes << "byte " << value << "\n";
  };
  auto printCell = llvm::makeVisitor(
      [&](StringRef text) {
        member(8, ".Ltext" + std::to_string(texts.size()));
        texts.push_back(text);
      },
      [&](const Address &address) { member(8, address.label.empty() ? "0" : address.label); },
      [&](double number) { member(8, llvm::bit_cast<int64_t>(number)); },
      [&](auto number) { member(sizeof(number), number); });
  for (const Cell &cell : row)
    std::visit(printCell, cell);
  out << ".balign " << largest << "\n";
}

std::string assemblyOf(const Tables &tables, OperatingSystem system) {
  std::string text;
  llvm::raw_string_ostream out(text);
  for (const File &file : tables.files)
    if (file.function.empty())
      copyData(file, system, out);
    else
      KernelCopier(file, system, out).run();
  out << constantsFor(system);
  std::vector<StringRef> texts;
  for (const Table &table : tables.tables) {
    out << ".balign 8\n" << table.label << ":\n";
    for (const Row &row : table.rows)
      printRow(row, texts, out);
  }
  out << llvm::formatv(".balign 8\n.globl {0}\n{0}:\n", tables.symbol);
  printRow(tables.root, texts, out);
  if (system == OperatingSystem::Windows)
    texts.push_back(kLinkableMark);
  else
    out << llvm::formatv(".type {0}, @object\n.size {0}, .-{0}\n.ident \"{1}\"\n", tables.symbol,
                         kLinkableMark);
  for (auto [index, one] : llvm::enumerate(texts)) {
    printLiteral(one, out << ".Ltext" << index << ": .asciz ");
    out << "\n";
  }
  return text;
}

/// Gives a kernel Windows' calling convention, so that any compiler's code can call it.
void addAdapter(const File &file, llvm::Module &module) {
  llvm::IRBuilder<> builder(module.getContext());
  llvm::Type *pointer = builder.getPtrTy(), *word = builder.getInt32Ty();
  auto *type =
      llvm::FunctionType::get(builder.getVoidTy(), {pointer, word, word, pointer, pointer}, false);
  auto *kernel =
      llvm::Function::Create(type, llvm::Function::ExternalLinkage, systemVLabelOf(file), module);
  kernel->setCallingConv(llvm::CallingConv::X86_64_SysV);
  auto *adapter = llvm::Function::Create(type, llvm::Function::InternalLinkage, file.label, module);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "entry", adapter));
  SmallVector<llvm::Value *> arguments(llvm::make_pointer_range(adapter->args()));
  builder.CreateCall(kernel, arguments)->setCallingConv(kernel->getCallingConv());
  builder.CreateRetVoid();
}

} // namespace

FailureOr<std::string> objectOf(const Tables &tables, StringRef variant, OperatingSystem system,
                                Location loc) {
  auto machine = cpu::Processor::named(variant).createMachine(loc, llvm::CodeGenOptLevel::None);
  if (machine && system == OperatingSystem::Windows)
    machine =
        createMachine(loc, "x86_64-pc-windows-msvc", "generic", "", llvm::CodeGenOptLevel::None);
  if (!machine)
    return failure();
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = createModule(context, *machine);
  module->setModuleInlineAsm(assemblyOf(tables, system));
  if (system == OperatingSystem::Windows)
    for (const File &file : tables.files)
      if (!file.function.empty())
        addAdapter(file, *module);
  return cpu::compileObject(loc, *module, *machine, CodeForm::Binary);
}

} // namespace nnc::linkable
