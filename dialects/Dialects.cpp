#include "dialects/Dialects.h"

#include "dialects/nnc/Dialect.h"
#include "dialects/plan/Ops.h"
#include "dialects/sample/Ops.h"
#include "dialects/tile/Ops.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

void nnc::registerDialects(DialectRegistry &registry) {
  registry.insert<NncDialect, nn::NnDialect, plan::PlanDialect, tile::TileDialect,
                  thread::ThreadDialect, sample::SampleDialect, arith::ArithDialect,
                  math::MathDialect, scf::SCFDialect, vector::VectorDialect>();
}
