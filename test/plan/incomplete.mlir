// A plan that was written or edited by hand is checked as a whole before any pass relies on it.
// RUN: nnc-opt %s --split-input-file --plan-place-globals --plan-choose-tiles --verify-diagnostics

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  // expected-error @+1 {{is the root of no group}}
  %y = nn.reduce sum %x axes [0] : tensor<4x8xf32> -> tensor<8xf32>
  nn.write @y, %y : tensor<8xf32>
  plan.launch {
    plan.group 1 blocks rows 1 cols 8 { plan.write @y }
  }
}

// -----

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  %y = nn.reduce sum %x axes [0] : tensor<4x8xf32> -> tensor<8xf32>
  // expected-error @+1 {{is the root of no group}}
  nn.write @y, %y : tensor<8xf32>
  plan.launch {
    plan.group 0 whole_rows rows 4 { plan.accumulate %y : tensor<8xf32> }
  }
}

// -----

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  // expected-note @+1 {{it is computed here}}
  %y = nn.reduce sum %x axes [0] : tensor<4x8xf32> -> tensor<8xf32>
  nn.write @y, %y : tensor<8xf32>
  plan.launch {
    plan.group 0 whole_rows rows 4 { plan.accumulate %y : tensor<8xf32> }
    // expected-error @+1 {{this group reads a value that no earlier launch has stored}}
    plan.group 1 blocks rows 1 cols 8 { plan.write @y }
  }
}

// -----

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  %y = nn.reduce sum %x axes [0] : tensor<4x8xf32> -> tensor<8xf32>
  nn.write @y, %y : tensor<8xf32>
  plan.launch {
    plan.group 0 whole_rows rows 4 { plan.accumulate %y : tensor<8xf32> }
  }
  plan.launch {
    // expected-error @+1 {{has the number of another group}}
    plan.group 0 blocks rows 1 cols 8 { plan.write @y }
  }
}

// -----

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  %y = nn.reduce sum %x axes [0] : tensor<4x8xf32> -> tensor<8xf32>
  nn.write @y, %y : tensor<8xf32>
  plan.launch {
    plan.group 0 whole_rows rows 4 { plan.accumulate %y : tensor<8xf32> }
  }
  plan.launch {
    // expected-error @+1 {{names an op that is a root already}}
    plan.group 2 whole_rows rows 4 { plan.accumulate %y : tensor<8xf32> }
  }
}

// -----

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  %y = nn.reduce sum %x axes [0] : tensor<4x8xf32> -> tensor<8xf32>
  nn.write @y, %y : tensor<8xf32>
  plan.launch {
    // expected-error @+1 {{must be plan.accumulate for a sum over rows}}
    plan.group 0 whole_rows rows 4 { plan.compute %y : tensor<8xf32> }
  }
}

// -----

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  %y = nn.reduce sum %x axes [0] : tensor<4x8xf32> -> tensor<8xf32>
  nn.write @y, %y : tensor<8xf32>
  plan.launch {
    plan.group 0 whole_rows rows 4 { plan.accumulate %y : tensor<8xf32> }
  }
  plan.launch {
    // expected-error @+1 {{has a value whose leading axes are not the rows of its group}}
    plan.group 1 blocks rows 3 cols 8 { plan.write @y }
  }
}

// -----

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  plan.launch {
    // expected-error @+1 {{names a global that its entry does not write}}
    plan.group 1 blocks rows 1 cols 8 { plan.write @y }
  }
}

// -----

nn.global @x input "x" : tensor<4x8xf32>
nn.global @y output "y" : tensor<8xf32>
nn.entry @e "e" {
  %x = nn.read @x : tensor<4x8xf32>
  // expected-error @+1 {{needs a home that is a group with its rows}}
  %n = nn.map neg %x {plan.home = #plan.home<7, tile>} : (tensor<4x8xf32>) -> tensor<4x8xf32>
}
