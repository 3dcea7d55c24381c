// Makes NAME.o. The kernels are not compiled again: their objects' bytes and relocations are
// written out as assembly, beside the tables.

#include "compiler/linkable/Linkable.h"
#include "compiler/linkable/Tables.h"
#include "targets/cpu/Processor.h"
#include "targets/llvm/CodeGen.h"

#include "llvm/Object/ELFObjectFile.h"

namespace nnc::linkable {
namespace {

namespace object = llvm::object;

/// The loader fills in the pointers, and then protects them.
constexpr StringRef kConstants = ".section .data.rel.ro,\"aw\"\n";

class KernelCopier {
public:
  KernelCopier(const File &file, raw_ostream &out)
      : file(file), out(out),
        kernel(cantFail(object::ObjectFile::createObjectFile({file.bytes, file.label}))) {}

  void run() {
    for (object::SectionRef section : kernel->sections())
      if (isLoaded(section))
        copy(section);
    for (object::SectionRef section : kernel->sections())
      for (object::ELFRelocationRef relocation : section.relocations())
        copy(relocation, *cantFail(section.getRelocatedSection()));
    for (object::ELFSymbolRef symbol : kernel->symbols())
      if (symbol.getELFType() == llvm::ELF::STT_FUNC && cantFail(symbol.getName()) == file.function)
        out << llvm::formatv(".set {0}, {1}\n.type {0}, @function\n.size {0}, {2}\n", file.label,
                             addressOf(symbol), symbol.getSize());
  }

private:
  static bool isLoaded(object::ELFSectionRef section) {
    return section.getFlags() & llvm::ELF::SHF_ALLOC && cantFail(section.getName()) != ".eh_frame";
  }

  static StringRef placeFor(object::SectionRef section) {
    return section.isText() ? ".text\n" : kConstants;
  }

  std::string addressOf(object::SectionRef section, uint64_t offset) const {
    return llvm::formatv(".L{0}_{1}+{2}", file.label, section.getIndex(), offset);
  }

  std::string addressOf(object::SymbolRef symbol) const {
    return addressOf(*cantFail(symbol.getSection()), cantFail(symbol.getValue()));
  }

  void copy(object::SectionRef section) {
    out << placeFor(section) << ".balign " << section.getAlignment().value() << "\n.L" << file.label
        << "_" << section.getIndex() << ":\n.ascii ";
    printLiteral(cantFail(section.getContents()), out);
    out << "\n";
  }

  void copy(object::ELFRelocationRef relocation, object::SectionRef site) {
    if (!isLoaded(site))
      return;
    SmallString<32> type;
    relocation.getTypeName(type);
    out << placeFor(site) << ".reloc " << addressOf(site, relocation.getOffset()) << ", " << type
        << ", " << addressOf(*relocation.getSymbol()) << "+" << cantFail(relocation.getAddend())
        << "\n";
  }

  const File &file;
  raw_ostream &out;
  std::unique_ptr<object::ObjectFile> kernel;
};

/// Lays a struct out as the ABIs of x86-64 and AArch64 do: each member is aligned to its size, and
/// the whole to the largest. The assembler puts subsection 1, with the texts, after the tables.
void printRow(const Row &row, raw_ostream &out) {
  size_t largest = 0;
  auto member = [&](size_t bytes, const auto &value) {
    largest = std::max(largest, bytes);
    out << ".balign " << bytes << "\n." << bytes << "byte " << value << "\n";
  };
  auto printCell = llvm::makeVisitor(
      [&](StringRef text) {
        printLiteral(text, out << ".subsection 1\n1: .asciz ");
        out << "\n.subsection 0\n";
        member(8, "1b");
      },
      [&](const Address &address) { member(8, address.label.empty() ? "0" : address.label); },
      [&](double number) { member(8, llvm::bit_cast<int64_t>(number)); },
      [&](auto number) { member(sizeof(number), number); });
  for (const Cell &cell : row)
    std::visit(printCell, cell);
  out << ".balign " << largest << "\n";
}

std::string assemblyOf(const Tables &tables) {
  std::string text;
  llvm::raw_string_ostream out(text);
  out << ".ident \"" << kLinkableMark << "\"\n";
  for (const File &file : tables.files)
    KernelCopier(file, out).run();
  out << kConstants;
  for (const Table &table : tables.tables) {
    out << ".balign 8\n" << table.label << ":\n";
    for (const Row &row : table.rows)
      printRow(row, out);
  }
  out << llvm::formatv(".balign 8\n.globl {0}\n.type {0}, @object\n{0}:\n", tables.symbol);
  printRow(tables.root, out);
  out << llvm::formatv(".size {0}, .-{0}\n", tables.symbol);
  return text;
}

} // namespace

FailureOr<std::string> objectOf(const Tables &tables, StringRef variant, Location loc) {
  auto machine = cpu::Processor::named(variant).createMachine(loc, llvm::CodeGenOptLevel::None);
  if (!machine)
    return failure();
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = createModule(context, *machine);
  module->setModuleInlineAsm(assemblyOf(tables));
  return cpu::compileObject(loc, *module, *machine, CodeForm::Binary);
}

} // namespace nnc::linkable
