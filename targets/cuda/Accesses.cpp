// LLVM has no predicated access, and a branch around each would keep ptxas from issuing several
// loads before it waits for the first. So an access with a condition is inline assembly.

#include "targets/cuda/Accesses.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/Support/FormatVariadic.h"

namespace nnc::cuda {
namespace {

/// The registers that an access moves.
class Registers {
public:
  explicit Registers(llvm::Type *moved)
      : context(moved->getContext()), bits(std::min<unsigned>(moved->getPrimitiveSizeInBits(), 32)),
        registerCount(moved->getPrimitiveSizeInBits() / bits) {}

  unsigned count() const { return registerCount; }
  llvm::Align alignment() const { return llvm::Align(count() * bits / 8); }
  llvm::Type *inMemory() const {
    llvm::Type *word = llvm::Type::getIntNTy(context, bits);
    return count() > 1 ? llvm::FixedVectorType::get(word, count()) : word;
  }
  /// PTX has no registers of 8 bits.
  llvm::Type *each() const { return llvm::Type::getIntNTy(context, std::max(bits, 16U)); }

  // In inline assembly, whose first operands they are.
  std::string constraint() const { return bits == 32 ? "r" : "h"; }
  std::string suffix() const {
    return (count() > 1 ? "v" + llvm::utostr(count()) + ".b" : "b") + llvm::utostr(bits);
  }
  std::string operands() const {
    auto names =
        llvm::map_to_vector(llvm::seq(count()), [](unsigned i) { return "$" + llvm::utostr(i); });
    return count() > 1 ? "{" + llvm::join(names, ", ") + "}" : names.front();
  }

private:
  llvm::LLVMContext &context;
  unsigned bits, registerCount;
};

bool isShared(llvm::Value *address) {
  return address->getType()->getPointerAddressSpace() == kSharedSpace;
}
std::string spaceOf(llvm::Value *address) { return isShared(address) ? "shared" : "global"; }
std::string constraintOf(llvm::Value *address) { return isShared(address) ? "r" : "l"; }

Values loadIf(llvm::IRBuilder<> &builder, Registers registers, llvm::Value *address,
              llvm::Value *condition, bool readOnly) {
  unsigned count = registers.count();
  SmallVector<std::string> constraints(count, "=" + registers.constraint());
  constraints.append({"b", constraintOf(address)});
  Values operands{condition, address};
  // Each result starts as 0.
  for (unsigned result : llvm::seq(count)) {
    constraints.push_back(llvm::utostr(result));
    operands.push_back(llvm::Constant::getNullValue(registers.each()));
  }
  std::string text =
      llvm::formatv("@${0} ld.{1}{2}.{3} {4}, [${5}];", count, spaceOf(address),
                    readOnly ? ".nc" : "", registers.suffix(), registers.operands(), count + 1);
  if (count == 1)
    return {
        builder.CreateTrunc(callAssembly(builder, registers.each(), text, constraints, operands),
                            registers.inMemory())};
  auto *fields = llvm::StructType::get(builder.getContext(),
                                       SmallVector<llvm::Type *>(count, registers.each()));
  llvm::Value *loaded = callAssembly(builder, fields, text, constraints, operands);
  return llvm::map_to_vector<8>(
      llvm::seq(count), [&](unsigned field) { return builder.CreateExtractValue(loaded, field); });
}

void storeIf(llvm::IRBuilder<> &builder, Registers registers, Values operands, llvm::Value *address,
             llvm::Value *condition) {
  unsigned count = registers.count();
  operands[0] = builder.CreateZExt(operands[0], registers.each());
  operands.append({condition, address});
  SmallVector<std::string> constraints(count, registers.constraint());
  constraints.append({"b", constraintOf(address)});
  std::string text = llvm::formatv("@${0} st.{1}.{2} [${3}], {4};", count, spaceOf(address),
                                   registers.suffix(), count + 1, registers.operands());
  callAssembly(builder, builder.getVoidTy(), text, constraints, operands);
}

} // namespace

llvm::Value *callAssembly(llvm::IRBuilder<> &builder, llvm::Type *result, const std::string &text,
                          ArrayRef<std::string> constraints, ArrayRef<llvm::Value *> operands) {
  auto types =
      llvm::map_to_vector(operands, [](llvm::Value *operand) { return operand->getType(); });
  auto *type = llvm::FunctionType::get(result, types, false);
  return builder.CreateCall(
      llvm::InlineAsm::get(type, text, llvm::join(constraints, ","), /*hasSideEffects=*/true),
      operands);
}

llvm::Value *Accesses::load(llvm::Type *type, llvm::Value *address, llvm::Value *condition,
                            bool readOnly) {
  Registers registers(type);
  if (condition)
    return words.fromWords(type, loadIf(builder, registers, address, condition, readOnly));
  llvm::LoadInst *loaded =
      builder.CreateAlignedLoad(registers.inMemory(), address, registers.alignment());
  if (readOnly) // This makes it ld.global.nc.
    loaded->setMetadata(llvm::LLVMContext::MD_invariant_load,
                        llvm::MDNode::get(builder.getContext(), {}));
  return words.fromWords(type, words.lanesOf(loaded));
}

void Accesses::store(llvm::Value *value, llvm::Value *address, llvm::Value *condition) {
  Registers registers(value->getType());
  Values stored = words.wordsOf(value);
  if (condition)
    storeIf(builder, registers, stored, address, condition);
  else
    builder.CreateAlignedStore(words.fromLanes(registers.inMemory(), stored), address,
                               registers.alignment());
}

llvm::Value *Accesses::fetchAdd(llvm::Value *value, llvm::Value *address) {
  return callAssembly(builder, value->getType(),
                      "atom." + spaceOf(address) + ".add.u32 $0, [$1], $2;",
                      {"=r", constraintOf(address), "r"}, {address, value});
}

// LLVM would select `atom`, which waits for the old value.
void Accesses::atomic(thread::AtomicKind kind, llvm::Value *value, llvm::Value *address,
                      llvm::Value *condition) {
  std::string text = "red." + spaceOf(address) + "." + stringifyEnum(kind).str() + ".u32 [$0], $1;";
  SmallVector<std::string> constraints{constraintOf(address), "r"};
  Values operands{address, value};
  if (condition) {
    text.insert(0, "@$2 ");
    constraints.push_back("b");
    operands.push_back(condition);
  }
  callAssembly(builder, builder.getVoidTy(), text, constraints, operands);
}

// LLVM's intrinsic needs a newer PTX than the instruction does.
void Accesses::prefetch(llvm::Value *address) {
  callAssembly(builder, builder.getVoidTy(), "prefetch.global.L2 [$0];", constraintOf(address),
               address);
}

void Accesses::copy(llvm::Value *from, llvm::Value *to, llvm::Value *valid, llvm::Value *condition,
                    bool isScattered) {
  // A copy that bypasses the first cache asks the second for each piece of a line by itself.
  std::string text =
      llvm::formatv("cp.async.{0}.shared.global [$0], [$1], 16", isScattered ? "ca" : "cg");
  SmallVector<std::string> constraints{"r", "l"};
  Values operands{to, from};
  if (valid) {
    text += ", $2";
    constraints.push_back("r");
    operands.push_back(builder.CreateSelect(valid, builder.getInt32(16), builder.getInt32(0)));
  }
  if (condition) {
    text.insert(0, "@$" + llvm::utostr(operands.size()) + " ");
    constraints.push_back("b");
    operands.push_back(condition);
  }
  callAssembly(builder, builder.getVoidTy(), text + ";", constraints, operands);
}

void Accesses::awaitCopies(uint64_t pending) {
  callAssembly(builder, builder.getVoidTy(),
               llvm::formatv("cp.async.commit_group;\n\tcp.async.wait_group {0};", pending), {},
               {});
}

} // namespace nnc::cuda
