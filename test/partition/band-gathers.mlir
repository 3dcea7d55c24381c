// RUN: sed s/SECOND/16384/ %s | nnc-opt --plan-band-gathers --plan-form-groups | FileCheck %s --check-prefix=BANDS
// RUN: sed s/SECOND/8192/ %s | nnc-opt --plan-band-gathers --plan-form-groups | FileCheck %s --check-prefix=OVERLAP

// Each of three columns of indices reaches 16384 rows of the table.
// BANDS: %[[ROWS:.+]] = nn.gather {{.*}}#plan.cut<store for banded_gathers, bands = <width = 3, columns = 1>>
// BANDS: plan.group 0 bands rows 1 per_sample cols 3
// BANDS: plan.store %[[ROWS]] in <width = 3, columns = 1>

// OVERLAP: nn.gather %{{[0-9]+}}[%{{[0-9]+}}] :
// OVERLAP: plan.group 0 whole_rows
module attributes {nnc.batch = 65536, nnc.device = #nnc.device<threads = 1024, multiprocessors = 4>} {
  nn.global @batch control "batch" : tensor<i32>
  nn.global @i input "i" : tensor<?x3xi32>
  nn.global @table parameter "table" : tensor<49152xf32>
  nn.global @y output "y" : tensor<?x3xf32>
  nn.entry @levels "e" {
    %batch = nn.read @batch : tensor<i32>
    nn.batch %batch : tensor<i32>
    %i = nn.read @i : tensor<?x3xi32>
    %mask = nn.constant dense<16383> : tensor<i32>
    %masks = nn.broadcast %mask axes [] : tensor<i32> -> tensor<?x3xi32>
    %within = nn.map and %i, %masks : (tensor<?x3xi32>, tensor<?x3xi32>) -> tensor<?x3xi32>
    %start = nn.constant dense<[0, SECOND, 32768]> : tensor<3xi32>
    %starts = nn.broadcast %start axes [1] : tensor<3xi32> -> tensor<?x3xi32>
    %rows = nn.map add %within, %starts : (tensor<?x3xi32>, tensor<?x3xi32>) -> tensor<?x3xi32>
    %table = nn.read @table : tensor<49152xf32>
    %y = nn.gather %table[%rows] : (tensor<49152xf32>, tensor<?x3xi32>) -> tensor<?x3xf32>
    nn.write @y, %y : tensor<?x3xf32>
  }
}
