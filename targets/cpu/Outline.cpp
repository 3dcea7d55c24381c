#include "targets/cpu/Outline.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/CodeExtractor.h"

namespace nnc::cpu {
namespace {

using Blocks = std::vector<llvm::BasicBlock *>;

void findCrowded(llvm::ArrayRef<llvm::Loop *> siblings, std::vector<Blocks> &crowded) {
  constexpr size_t kManyLoops = 12;
  for (llvm::Loop *loop : siblings) {
    if (siblings.size() >= kManyLoops)
      crowded.push_back(loop->getBlocksVector());
    else
      findCrowded(loop->getSubLoops(), crowded);
  }
}

} // namespace

void outlineLoops(llvm::Function &function) {
  std::vector<Blocks> crowded;
  findCrowded(llvm::LoopInfo(llvm::DominatorTree(function)).getTopLevelLoops(), crowded);
  llvm::CodeExtractorAnalysisCache cache(function);
  for (const Blocks &loop : crowded)
    if (llvm::Function *outlined = llvm::CodeExtractor(loop).extractCodeRegion(cache))
      outlineLoops(*outlined);
}

} // namespace nnc::cpu
