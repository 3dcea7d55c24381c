# RUN: %python %s | nnc-opt --thread-merge-kernels | FileCheck %s
"""The launches of a kernel differ in at most 32 words, all together. Prints three kernels that read 33."""

# CHECK-LABEL: thread.kernel @first
# CHECK-COUNT-32: thread.launch_constant
# CHECK-NOT: thread.launch_constant
# CHECK-LABEL: thread.kernel @third
# CHECK-NOT: thread.launch_constant
# CHECK: thread.launch @first {{.+}} {constants = array<i32: 0, 0,
# CHECK-NEXT: thread.launch @first {{.+}} {constants = array<i32: 1, 1,
# CHECK-NEXT: thread.launch @third {{[^{]+$}}
launches = {"first": [0] * 33, "second": [1] * 32 + [0], "third": [0] * 32 + [1]}

print('thread.buffer @memory "memory" bytes 64 per_row 0')
for name in launches:
    print(f"thread.kernel @{name} threads 32 writable [true] {{ ^bb0(%memory: !thread.buffer):")
    for at in range(33):
        print(f"%{at} = thread.launch_constant {at} tile.store %{at} : i32, %memory[%{at} : i32] stride 0")
    print("}")

print('thread.program "run" reads [] writes [] {')
for name, words in launches.items():
    grid = "<fixed = 1, per_block = 0, block_rows = 1, occupancy = 1>"
    print(f"thread.launch @{name} [@memory] grid {grid} {{constants = array<i32: {str(words)[1:-1]}>}}")
print("}")
