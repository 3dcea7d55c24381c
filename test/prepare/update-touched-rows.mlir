// RUN: nnc-opt %s --nnc-use-device=variant=cuda:sm_90 --nn-update-touched-rows --cse | FileCheck %s

!table = tensor<1000000x4xf32>
!flags = tensor<1000000x4xi1>
!small = tensor<1000x4xf32>
!indices = tensor<?x2xi32>
!updates = tensor<?x2x4xf32>
module attributes {nnc.batch = 64} {
  nn.global @at input "at" : !indices
  nn.global @dy input "dy" : !updates
  nn.global @w parameter "w" : !table
  nn.global @few parameter "few" : !small
  nn.global @dw gradient "dw" : !table
  nn.global @norm output "norm" : tensor<f32>

  // CHECK-LABEL: @descent
  // CHECK: %[[ZEROS:.+]] = nn.zeros_at {{.+}} -> tensor<1000000xi32>
  // CHECK: %[[OWNERS:.+]] = nn.scatter %[[ZEROS]] {{.+}} {takes_largest}
  // CHECK: nn.gather %[[OWNERS]]
  // CHECK: %[[OWNED:.+]] = nn.map select
  // CHECK: %[[SUMS:.+]] = nn.scatter {{.+}} {span = 2 : i64} : tensor<?x2x4xf32>
  // CHECK: %[[OLD:.+]] = nn.gather %{{.+}}[%[[OWNED]]]
  // CHECK: %[[NEW:.+]] = nn.map sub %[[OLD]], %[[SUMS]]
  // CHECK: nn.write @w, %[[NEW]] at %[[OWNED]]
  // CHECK: nn.reduce sum %{{.+}} axes [0, 1, 2] : tensor<?x2x4xf32>
  nn.entry @descent "descent" {
    %at = nn.read @at : !indices
    %dy = nn.read @dy : !updates
    %w = nn.read @w : !table
    %zero = nn.constant dense<0.0> : tensor<f32>
    %zeros = nn.broadcast %zero axes [] : tensor<f32> -> !table
    %dw = nn.scatter %zeros plus(%dy) at(%at) : !table(!updates) (!indices)
    %next = nn.map sub %w, %dw : (!table, !table) -> !table
    nn.write @w, %next : !table
    %squares = nn.map mul %dw, %dw : (!table, !table) -> !table
    %norm = nn.reduce sum %squares axes [0, 1] : !table -> tensor<f32>
    nn.write @norm, %norm : tensor<f32>
  }

  // CHECK-LABEL: @decay_changes_every_row
  // CHECK-NOT: nn.zeros_at
  nn.entry @decay_changes_every_row "decay" {
    %at = nn.read @at : !indices
    %dy = nn.read @dy : !updates
    %w = nn.read @w : !table
    %zero = nn.constant dense<0.0> : tensor<f32>
    %zeros = nn.broadcast %zero axes [] : tensor<f32> -> !table
    %dw = nn.scatter %zeros plus(%dy) at(%at) : !table(!updates) (!indices)
    %decayed = nn.map tanh %w : (!table) -> !table
    %next = nn.map sub %decayed, %dw : (!table, !table) -> !table
    nn.write @w, %next : !table
  }

  // CHECK-LABEL: @decay_of_used_rows
  // CHECK: nn.reduce max %{{.+}} axes [2] : tensor<?x2x4xf32>
  // CHECK: nn.write @w, %{{.+}} at
  nn.entry @decay_of_used_rows "sparse" {
    %at = nn.read @at : !indices
    %dy = nn.read @dy : !updates
    %w = nn.read @w : !table
    %zero = nn.constant dense<0.0> : tensor<f32>
    %zeros = nn.broadcast %zero axes [] : tensor<f32> -> !table
    %dw = nn.scatter %zeros plus(%dy) at(%at) : !table(!updates) (!indices)
    %sizes = nn.map abs %dw : (!table) -> !table
    %largest = nn.reduce max %sizes axes [1] : !table -> tensor<1000000xf32>
    %spread = nn.broadcast %largest axes [0] : tensor<1000000xf32> -> !table
    %used = nn.map ne %spread, %zeros : (!table, !table) -> !flags
    %decayed = nn.map tanh %w : (!table) -> !table
    %next = nn.map select %used, %decayed, %w : (!flags, !table, !table) -> !table
    nn.write @w, %next : !table
  }

  // CHECK-LABEL: @a_host_gets_the_whole_gradient
  // CHECK-NOT: nn.zeros_at
  nn.entry @a_host_gets_the_whole_gradient "grad" {
    %at = nn.read @at : !indices
    %dy = nn.read @dy : !updates
    %zero = nn.constant dense<0.0> : tensor<f32>
    %zeros = nn.broadcast %zero axes [] : tensor<f32> -> !table
    %dw = nn.scatter %zeros plus(%dy) at(%at) : !table(!updates) (!indices)
    nn.write @dw, %dw : !table
  }

  // CHECK-LABEL: @a_small_table_takes_less_than_the_launches
  // CHECK-NOT: nn.zeros_at
  nn.entry @a_small_table_takes_less_than_the_launches "small" {
    %at = nn.read @at : !indices
    %dy = nn.read @dy : !updates
    %w = nn.read @few : !small
    %zero = nn.constant dense<0.0> : tensor<f32>
    %zeros = nn.broadcast %zero axes [] : tensor<f32> -> !small
    %dw = nn.scatter %zeros plus(%dy) at(%at) : !small(!updates) (!indices)
    %next = nn.map sub %w, %dw : (!small, !small) -> !small
    nn.write @few, %next : !small
  }
}
