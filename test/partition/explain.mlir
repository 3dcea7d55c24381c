// RUN: nnc-opt %s --plan-form-groups --plan-explain --verify-diagnostics

nn.global @batch control "batch" : tensor<i32>
nn.global @x input "x" : tensor<?x16xf32>
nn.global @y output "y" : tensor<16xf32>
nn.entry @e "e" {
  %batch = nn.read @batch : tensor<i32>
  nn.batch %batch : tensor<i32>
  %x = nn.read @x : tensor<?x16xf32>
  // expected-remark @+1 {{is stored, because readers would compute a value in too many ways}}
  %n = nn.map neg %x {plan.cuts = [#plan.cut<store for repeated_work>]} : (tensor<?x16xf32>) -> tensor<?x16xf32>
  // expected-remark @+1 {{needs a new launch, because readers would compute}}
  %y = nn.reduce sum %n axes [0] : tensor<?x16xf32> -> tensor<16xf32>
  // expected-remark @+1 {{needs a new launch, because it needs a sum over rows, which all workgroups must finish first}}
  nn.write @y, %y : tensor<16xf32>
}
