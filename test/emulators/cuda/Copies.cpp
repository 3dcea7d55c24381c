#include "test/emulators/cuda/Copies.h"

#include "passes/schedule/Copies.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace nnc::emulated {

void expandCopies(thread::KernelOp kernel) {
  kernel.walk([](thread::AwaitCopiesOp await) { await.erase(); });
  kernel.walk([](thread::CopyOp op) {
    ImplicitLocOpBuilder b(op.getLoc(), op);
    Value reads = op.getValid() ? op.getValid() : op.getCondition();
    if (op.getValid() && op.getCondition())
      reads = arith::AndIOp::create(b, op.getValid(), op.getCondition());
    auto type = VectorType::get(kCopyBytes / bytesOf(op.getElement()), op.getElement());
    Value run =
        thread::LoadOp::create(b, type, op.getFrom(), op.getFromIndex(), op.getFromOffset(), reads);
    thread::StoreOp::create(b, run, op.getTo(), op.getToIndex(), op.getToOffset(),
                            op.getCondition());
    op.erase();
  });
}

} // namespace nnc::emulated
