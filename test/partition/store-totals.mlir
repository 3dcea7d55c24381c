// RUN: sed s/BATCH/2048/ %s | nnc-opt --plan-store-totals | FileCheck %s --check-prefix=MANY
// RUN: sed s/BATCH/2047/ %s | nnc-opt --plan-store-totals | FileCheck %s --check-prefix=FEW

// MANY: %[[SUM:.+]] = nn.reduce
// MANY-NEXT: %[[TOTAL:.+]] = nn.reshape %[[SUM]] {plan.cuts = [#plan.cut<store for total>]}
// MANY-NEXT: nn.broadcast %[[TOTAL]]

// FEW: %[[SUM:.+]] = nn.reduce sum %{{[0-9]+}} axes [0] :
// FEW-NEXT: nn.broadcast %[[SUM]]
module attributes {nnc.batch = BATCH} {
  nn.global @x input "x" : tensor<?x16xf32>
  nn.global @y output "y" : tensor<?x16xf32>
  nn.entry @spread "e" {
    %x = nn.read @x : tensor<?x16xf32>
    %sum = nn.reduce sum %x axes [0] : tensor<?x16xf32> -> tensor<16xf32>
    %y = nn.broadcast %sum axes [1] : tensor<16xf32> -> tensor<?x16xf32>
    nn.write @y, %y : tensor<?x16xf32>
  }
}
