#include "runtime/cpu/ElfObject.h"

#include "runtime/core/Error.h"
#include "runtime/cpu/Machine.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <elf.h>
#include <optional>
#include <sys/mman.h>
#include <vector>

namespace nnc::runtime::cpu {
namespace {

constexpr uint64_t kPageBytes = 4096;
constexpr size_t kMaxSections = 1024;

template <typename... Parts>
[[noreturn]] void reject(const Parts &...parts) {
  fail(NNC_INVALID_BUNDLE, parts...);
}

std::string_view slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    reject("the object is cut short or damaged");
  return bytes.substr(offset, size);
}

template <typename Record>
std::vector<Record> records(std::string_view bytes) {
  std::vector<Record> list(bytes.size() / sizeof(Record));
  bytes.copy(reinterpret_cast<char *>(list.data()), list.size() * sizeof(Record));
  return list;
}

template <typename Record>
const Record &at(const std::vector<Record> &list, uint64_t index) {
  if (index >= list.size())
    reject("the object is damaged: an index is out of range");
  return list[index];
}

/// Lays the sections out one after another, then copies them into an image and patches it.
class Linker {
public:
  explicit Linker(std::string_view file) : file(file) {
    if (!file.starts_with(ELFMAG))
      reject("not an ELF object");
    auto header = records<Elf64_Ehdr>(slice(file, 0, sizeof(Elf64_Ehdr))).front();
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_type != ET_REL ||
        header.e_machine != Machine::host().elfNumber)
      reject("not a relocatable object for ", Machine::host().architecture);
    sections =
        records<Elf64_Shdr>(slice(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)));
    if (sections.size() > kMaxSections)
      reject("the object has ", sections.size(), " sections, and the limit is ", kMaxSections);
    uint64_t stored = 0;
    for (const Elf64_Shdr &section : sections) {
      if (section.sh_type != SHT_NOBITS)
        stored += contents(section).size();
      if (stored > file.size())
        reject("the object is damaged: its sections overlap");
      if (section.sh_type == SHT_REL)
        reject("the object has relocations without addends");
      offsets.push_back(place(section, text(header.e_shstrndx, section.sh_name)));
      if (section.sh_type == SHT_SYMTAB) {
        symbols = records<Elf64_Sym>(contents(section));
        symbolNames = section.sh_link;
      }
    }
  }

  uint64_t imageBytes() const { return end; }

  void link(std::byte *image) const {
    for (size_t i = 0; i < sections.size(); ++i)
      if (const std::optional<uint64_t> &offset = offsets[i])
        std::memcpy(image + *offset, contents(sections[i]).data(), sections[i].sh_size);
    for (const Elf64_Shdr &section : sections) {
      if (section.sh_type != SHT_RELA)
        continue;
      if (const std::optional<uint64_t> &offset = at(offsets, section.sh_info))
        for (const Elf64_Rela &relocation : records<Elf64_Rela>(contents(section)))
          relocate(relocation, image, *offset, sections[section.sh_info].sh_size);
    }
  }

  uint64_t functionOffset(const std::string &name) const {
    for (const Elf64_Sym &symbol : symbols) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || text(symbolNames, symbol.st_name) != name)
        continue;
      uint64_t offset = offsetOf(symbol);
      const Elf64_Shdr &section = sections[symbol.st_shndx];
      if (!(section.sh_flags & SHF_EXECINSTR) || symbol.st_value == section.sh_size)
        reject("the function '", name, "' is outside the code");
      return offset;
    }
    reject("the object has no function '", name, "'");
  }

private:
  std::string_view contents(const Elf64_Shdr &section) const {
    return slice(file, section.sh_offset, section.sh_size);
  }

  std::string_view text(uint64_t table, uint64_t offset) const {
    std::string_view strings = contents(at(sections, table));
    strings.remove_prefix(slice(strings, 0, offset).size());
    return strings.substr(0, strings.find('\0'));
  }

  std::optional<uint64_t> place(const Elf64_Shdr &section, std::string_view name) {
    if (!(section.sh_flags & SHF_ALLOC) || section.sh_size == 0 || name == ".eh_frame")
      return std::nullopt;
    // Tables of addresses are marked writable only for the loader's sake.
    if (section.sh_type == SHT_NOBITS ||
        ((section.sh_flags & SHF_WRITE) && !name.starts_with(".data.rel.ro")))
      reject("the object has variables, in section ", name);
    uint64_t alignment = std::max<uint64_t>(section.sh_addralign, 1);
    if (!std::has_single_bit(alignment) || alignment > kPageBytes)
      reject("section ", name, " has an alignment of ", alignment);
    uint64_t offset = (end + alignment - 1) & ~(alignment - 1);
    end = offset + contents(section).size();
    return offset;
  }

  uint64_t offsetOf(const Elf64_Sym &symbol) const {
    std::string_view name = text(symbolNames, symbol.st_name);
    if (symbol.st_shndx == SHN_UNDEF)
      reject("the object needs the undefined symbol '", name, "'");
    // An absolute address has an index beyond all sections.
    std::optional<uint64_t> section =
        symbol.st_shndx < offsets.size() ? offsets[symbol.st_shndx] : std::nullopt;
    if (!section || symbol.st_value > sections[symbol.st_shndx].sh_size)
      reject("the symbol '", name, "' is outside the code and the constants");
    return *section + symbol.st_value;
  }

  void relocate(const Elf64_Rela &relocation, std::byte *image, uint64_t sectionOffset,
                uint64_t sectionBytes) const {
    uint64_t target = offsetOf(at(symbols, ELF64_R_SYM(relocation.r_info))) + relocation.r_addend;
    std::span<std::byte> section(image + sectionOffset, sectionBytes);
    if (!Machine::host().relocate(ELF64_R_TYPE(relocation.r_info),
                                  section.subspan(std::min(relocation.r_offset, sectionBytes)),
                                  reinterpret_cast<uintptr_t>(image) + target))
      reject("the object has a relocation of type ", ELF64_R_TYPE(relocation.r_info),
             "; it must be position-independent, with no global offset table");
  }

  std::string_view file;
  std::vector<Elf64_Shdr> sections;
  /// Where each section is in the image, if it is loaded.
  std::vector<std::optional<uint64_t>> offsets;
  std::vector<Elf64_Sym> symbols;
  uint64_t symbolNames = 0;
  uint64_t end = 0;
};

} // namespace

ElfObject::ElfObject(std::string_view file, const std::string &symbol) {
  Linker linker(file);
  uint64_t offset = linker.functionOffset(symbol);
  size_t bytes = linker.imageBytes();
  void *start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    fail(NNC_OUT_OF_MEMORY, "no memory for ", bytes, " bytes of code");
  image = {static_cast<std::byte *>(start), Unmap{bytes}};
  linker.link(image.get());
  __builtin___clear_cache(static_cast<char *>(start), static_cast<char *>(start) + bytes);
  if (mprotect(start, bytes, PROT_READ | PROT_EXEC) != 0)
    fail(NNC_DEVICE_FAILED, "the system does not let this process load code");
  entry = image.get() + offset;
}

void ElfObject::Unmap::operator()(std::byte *start) const { munmap(start, bytes); }

} // namespace nnc::runtime::cpu
