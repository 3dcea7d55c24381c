// RUN: nnc-opt %s --nn-weigh-ranks --nn-build-entries --nn-confine-ranks --nn-simplify | FileCheck %s
// RUN: sed 's/nn.reduce sum/nn.reduce max/' %s | nnc-opt --nn-weigh-ranks | FileCheck %s --check-prefix=COUPLED

// A plain sum beside a term with no rows becomes a mean, but only in `grad`.
// CHECK: nnc.rank_weights = ["rows"]
!x = tensor<?xf32>
!n = tensor<f32>
nn.global @x input "x" : !x
nn.global @w parameter "w" {differentiable} : !n

nn.objective {kind = "sgd", momentum = 0.0, nesterov = false, weight_decay = 0.0} {
  %x = nn.read @x : !x
  %w = nn.read @w : !n
  %ws = nn.broadcast %w axes [] : !n -> !x
  %terms = nn.map mul %x, %ws : (!x, !x) -> !x
  // COUPLED: nnc.coupled_line = [[@LINE+1]]
  %sum = nn.reduce sum %terms axes [0] : !x -> !n
  %loss = nn.map add %sum, %w : (!n, !n) -> !n
  %rate = nn.constant dense<0.1> : !n
  nn.minimize %loss rate %rate : !n, !n
}

// CHECK-LABEL: nn.entry @grad
// CHECK: nn.read @chunk_total
// CHECK: nn.write @chunk_total
// CHECK-LABEL: nn.entry @update
// CHECK-NOT: @chunk_total
// CHECK-LABEL: nn.entry @init
// CHECK: nn.write @chunk_total
