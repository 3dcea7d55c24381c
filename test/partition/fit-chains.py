# The rules of plan-fit that only long entries meet.
# RUN: %python %s | nnc-opt --split-input-file --plan-place-globals --plan-fit | FileCheck %s


def entry(name, tensor, body, last, *, device="", more=""):
    lines = "\n".join(body)
    print(f"""
// -----
module attributes {{nnc.batch = 65536, nnc.device = #nnc.device<{device}>}} {{
  nn.global @batch control "batch" : tensor<i32>
  nn.global @x input "x" : {tensor}
  nn.global @y output "y" : {tensor}
  {more}
  nn.entry @{name} "{name}" {{
    %batch = nn.read @batch : tensor<i32>
    nn.batch %batch : tensor<i32>
    %v0 = nn.read @x : {tensor}
    {lines}
    nn.write @y, %v{last} : {tensor}
  }}
}}""")


def layer(source, result, rows, matrix, attributes=""):
    return f"%{result} = nn.matmul %{source}, %w {{row_axes = 1{attributes}}} : {rows}, {matrix} -> {ROWS_OF[rows]}"


def narrow(source, result, width):
    return f"%{result} = nn.map narrow %{source} : (tensor<?x{width}xf32>) -> tensor<?x{width}xf16>"


ROWS_OF = {f"tensor<?x{n}x{kind}>": f"tensor<?x{n}xf32>" for n in (16, 64) for kind in ("f16", "f32")}

# A kernel holds 48 matmuls.
# CHECK-LABEL: nn.entry @length
# CHECK-COUNT-48: nn.matmul %{{[0-9]+}}, %{{[0-9]+}} {row_axes = 1 : i64} :
# CHECK-NEXT: nn.matmul {{.*}}#plan.cut<delay for kernel_length, launch = 1>
rows, matrix = "tensor<?x16xf32>", "tensor<1x16x16xf32>"
body = [f"%w = nn.read @w : {matrix}"] + [layer(f"v{i}", f"v{i + 1}", rows, matrix) for i in range(49)]
entry("length", rows, body, 49, more=f'nn.global @w cache "w" : {matrix}')

# Each `x + transpose(x)` doubles the ways in which the value before it is computed.
# CHECK-LABEL: nn.entry @repeated
# CHECK: nn.map add {{.*}}#plan.cut<store for repeated_work>
square, body = "tensor<?x4x4xf32>", []
for i in range(12):
    body.append(f"%t{i} = nn.permute %v{i} axes [0, 2, 1] : {square} -> {square}")
    body.append(f"%v{i + 1} = nn.map add %v{i}, %t{i} : ({square}, {square}) -> {square}")
entry("repeated", square, body, 12)


def backward_pass(name, layers, device):
    """A chain of layers of width 64, and then their gradients."""
    half, matrix, square = "tensor<?x64xf16>", "tensor<8x64x8xf16>", "tensor<64x64xf32>"
    body = [f"%w = nn.read @w : {matrix}"]
    for i in range(layers):
        body += [narrow(f"v{i}", f"h{i}", 64), layer(f"h{i}", f"v{i + 1}", half, matrix)]
    for i in range(layers):
        at = layers + i
        body += [
            narrow(f"v{at}", f"d{i}", 64),
            f"%g{i} = nn.contract %h{layers - 1 - i} [0], %d{i} [0] : {half}, {half} -> {square}",
            f"nn.write @g{i}, %g{i} : {square}",
            layer(f"d{i}", f"v{at + 1}", half, matrix, ", transposed"),
        ]
    more = [f'nn.global @w cache "w" : {matrix}']
    more += [f'nn.global @g{i} gradient "g{i}" : {square}' for i in range(layers)]
    entry(name, "tensor<?x64xf32>", body, 2 * layers, device=device, more="\n".join(more))


# Four gradients fit in registers. The fifth takes the rest of the backward pass to another launch, which computes
# the activations that it needs again.
# CHECK-LABEL: nn.entry @backward
# CHECK: nn.matmul {{.*}}#plan.cut<delay for rematerialized, launch = 1>
# CHECK-COUNT-4: nn.contract %{{[0-9]+}} [0], %{{[0-9]+}} [0] :
# CHECK: nn.contract {{.*}}#plan.cut<delay for accumulators, launch = 1>
FRAGMENTS = "subgroup_size = 32, shuffle_lanes = 32, matrix_units = [<m = 16, n = 8, k = 16, layout = fragments>]"
backward_pass("backward", 6, f"shared_bytes = 200000, registers = 255, {FRAGMENTS}")
