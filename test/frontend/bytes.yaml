# Eight bytes are two rows from offset 0, but one from offset 1.
# RUN: rm -rf %t && mkdir %t && cd %t && cp %s model.yaml && printf abcdefgh > text.txt
# RUN: nnc model.yaml --target=cpu --variant=%cpu_variant -o bundle
# RUN: nnc-run bundle infer --split train --json | FileCheck %s
# CHECK: "pairs":{{\[\[}}97,98,99,100,98,99,100,101]]

# Rows of another file, or of another length, do not line up by themselves.
# RUN: cp text.txt other.txt
# RUN: not nnc-run bundle infer --input 'tokens={file: text.txt, as: bytes}' \
# RUN:   --input 'next={file: other.txt, as: bytes, offset: 1}' 2>&1 | FileCheck %s --check-prefix=ROWS
# RUN: nnc model.yaml --target=cpu --variant=%cpu_variant -o bundle -D length=1
# RUN: not nnc-run bundle infer --split train 2>&1 | FileCheck %s --check-prefix=ROWS
# ROWS: it has {{[0-9]}} rows, but '{{tokens|next}}' has {{[0-9]}}
constants: {length: 4}
inputs:
  tokens: {shape: [batch, 4], type: u8}
  next: {shape: [batch, length], type: i32}
model:
  - pairs = concat([tokens, next])
data:
  train:
    tokens: {file: text.txt, as: bytes}
    next: {file: text.txt, as: bytes, offset: 1}
