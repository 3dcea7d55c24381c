// RUN: nnc-opt %s --split-input-file --verify-diagnostics

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  // expected-error @+1 {{needs a group}}
  plan.launch {
  ^bb0:
  }
}

// -----

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  %y = nn.reduce sum %x axes [0] : tensor<4x8xf32> -> tensor<8xf32>
  nn.write @y, %y : tensor<8xf32>
  // expected-error @+1 {{needs a tiling with the same threads}}
  plan.launch {
    plan.group 0 whole_rows rows 4 tiling <threads = 32, rows = 1> { plan.accumulate %y : tensor<8xf32> }
    plan.group 1 blocks rows 1 cols 8 tiling <threads = 64, rows = 1> { plan.write @y }
  }
}

// -----

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  %y = nn.reduce sum %x axes [0] : tensor<4x8xf32> -> tensor<8xf32>
  nn.write @y, %y : tensor<8xf32>
  // expected-error @+1 {{needs an order that names each of its groups once}}
  plan.launch attributes {order = array<i32: 1, 1>} {
    plan.group 0 whole_rows rows 4 { plan.accumulate %y : tensor<8xf32> }
    plan.group 1 blocks rows 1 cols 8 { plan.write @y }
  }
}

// -----

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  plan.launch {
    // expected-error @+1 {{needs `cols` unless it holds whole rows}}
    plan.group 1 blocks rows 1 { plan.write @y }
  }
}

// -----

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  %y = nn.reduce sum %x axes [0] : tensor<4x8xf32> -> tensor<8xf32>
  plan.launch {
    // expected-error @+1 {{of kind split_k must accumulate one contraction}}
    plan.group 0 split_k rows 4 cols 8 { plan.accumulate %y : tensor<8xf32> }
  }
}

// -----

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  plan.launch {
    // expected-error @+1 {{needs a matmul or a reduction}}
    plan.group 0 whole_rows rows 4 { plan.compute %x : tensor<4x8xf32> }
  }
}

// -----

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  plan.launch {
    // expected-error @+2 {{the sizes of a tiling must be positive}}
    plan.group 1 blocks rows 1 cols 8
      tiling <threads = 0, rows = 1> { plan.write @y }
  }
}

// -----

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  // expected-error @+1 {{only a delay has a launch}}
  %n = nn.map neg %x {plan.cuts = [#plan.cut<store for total, launch = 1>]} : (tensor<4x8xf32>) -> tensor<4x8xf32>
}

// -----

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  // expected-error @+1 {{must be a list of #plan.cut}}
  %n = nn.map neg %x {plan.cuts = [1]} : (tensor<4x8xf32>) -> tensor<4x8xf32>
}

// -----

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  // expected-error @+1 {{has the unknown attribute "plan.hom"}}
  %n = nn.map neg %x {plan.hom} : (tensor<4x8xf32>) -> tensor<4x8xf32>
}
