# RUN: %python %s | nnc-opt --nn-cache-long-lists | FileCheck %s


def entry(name, length):
    tensor = f"tensor<{length}xi32>"
    return f"""
nn.global @{name}_y output "{name}_y" : {tensor}
nn.entry @{name} "{name}" {{
  %list = nn.constant dense<{list(range(length))}> : {tensor}
  nn.write @{name}_y, %list : {tensor}
}}"""


# CHECK: nn.global @[[LIST:.+]] cache "list.1" : tensor<129xi32>
# CHECK-LABEL: nn.entry @short
# CHECK-NEXT: nn.constant
print(entry("short", 128))
# CHECK-LABEL: nn.entry @long
# CHECK-NEXT: nn.read @[[LIST]]
print(entry("long", 129))
# CHECK-LABEL: nn.entry @again
# CHECK-NEXT: nn.read @[[LIST]]
print(entry("again", 129))
# CHECK-LABEL: nn.entry @init
# CHECK-NEXT: nn.constant
# CHECK-NEXT: nn.write @[[LIST]]
# CHECK-NEXT: }
