# RUN: %python %s | nnc-opt --nnc-print-code=variant=webgpu:baseline | FileCheck %s
"""A numbered name is never a type's, such as i32. Prints a kernel with enough loops to get that far."""

# CHECK-COUNT-70: for (var {{[^iuf][a-z]*[0-9]+}} =
print("thread.kernel @loops threads 1 writable [true] { ^bb0(%out: !thread.buffer): %count = thread.workgroups")
for _ in range(70):
    print("scf.for %at = %count to %count step %count : i32 { thread.store %at, %out[%at + 0] : !thread.buffer, i32 }")
print("}")
