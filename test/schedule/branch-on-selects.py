# RUN: %python %s | nnc-opt --thread-branch-on-selects | FileCheck %s
"""Prints kernels with one select each, whose true arm is a chain of multiplications."""


def kernel(name: str, length: int, tested: str = "%flag", budget: str = "attributes {shared_budget = 0}") -> None:
    chain = "\n".join(f"%x{i + 1} = arith.muli %x{i}, %x{i} : i32" for i in range(length))
    print(f"""thread.kernel @{name} threads 32 writable [true] {budget} {{
    ^bb0(%out: !thread.buffer):
      %x0 = thread.id
      %flag = thread.launch_constant 0
      %zero = arith.constant 0 : i32
      %wanted = arith.cmpi ne, {tested}, %zero : i32
      {chain}
      %chosen = arith.select %wanted, %x{length}, %zero : i32
      thread.store %chosen, %out[%x0 + 0] : !thread.buffer, i32
    }}""")


# CHECK-LABEL: @a_costly_arm_is_skipped
# CHECK:         %[[WANTED:.+]] = arith.cmpi
# CHECK-NEXT:    %[[ARM:.+]] = scf.if %[[WANTED]]
# CHECK-COUNT-48:  arith.muli
# CHECK:         } else {
# CHECK:         arith.select %[[WANTED]], %[[ARM]]
kernel("a_costly_arm_is_skipped", 48)

# CHECK-LABEL: @a_cheap_arm_stays
# CHECK-NOT:     scf.if
kernel("a_cheap_arm_stays", 47)

# CHECK-LABEL: @threads_may_disagree
# CHECK-NOT:     scf.if
kernel("threads_may_disagree", 48, tested="%x0")

# CHECK-LABEL: @other_workgroups_hide_the_latency
# CHECK-NOT:     scf.if
kernel("other_workgroups_hide_the_latency", 48, budget="")
