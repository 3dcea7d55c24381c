# RUN: nnc %s --emit=nn | FileCheck %s
# The forms that fusion counts on.
inputs:
  x: [batch, 4, 3]
  label: {shape: [batch, 4], type: i32}
model:
  - layer = linear(x, 5)
  - cube = x ** 3
  - waves = frequency(x, 6)
  - entropy = cross_entropy(x, label)
entries:
  linear: [layer]
  power: [cube]
  frequency: [waves]
  cross_entropy: [entropy]

# CHECK-LABEL: nn.entry @linear
# CHECK-NOT: nn.reshape
# CHECK: nn.contract %{{.+}} [2], %{{.+}} [1] : tensor<?x4x3xf32>, tensor<5x3xf32> -> tensor<?x4x5xf32>
# CHECK-NOT: nn.reshape

# CHECK-LABEL: nn.entry @power
# CHECK-NEXT: %[[X:.+]] = nn.read
# CHECK-NEXT: %[[SQUARE:.+]] = nn.map mul %[[X]], %[[X]]
# CHECK-NEXT: nn.map mul %[[SQUARE]], %[[X]]

# CHECK-LABEL: nn.entry @frequency
# CHECK-NOT: {{concat|cos_pi|sin_pi}}
# CHECK: nn.map sin_pi {{.+}} -> tensor<?x4x6x3x2xf32>
# CHECK-NEXT: nn.reshape {{.+}} -> tensor<?x4x36xf32>

# CHECK-LABEL: nn.entry @cross_entropy
# CHECK: %[[FIXED:.+]] = nn.detach
# CHECK-NEXT: nn.reduce max %[[FIXED]] axes [2]
# CHECK-NOT: nn.map mul
# CHECK: %[[TOTAL:.+]] = nn.reduce sum %{{.+}} axes [0, 1]
# CHECK: %[[COUNT:.+]] = nn.reduce sum %{{.+}} axes [0, 1]
# CHECK-NEXT: nn.map div %[[TOTAL]], %[[COUNT]]
