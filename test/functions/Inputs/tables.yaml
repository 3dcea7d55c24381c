# Each table takes 100 MB.
inputs: {i: {shape: [batch], type: i32}}
model:
  - first = embedding(i, 6250000, 4)
  - second = embedding(i, 6250000, 4)
  - both = first + second
entries:
  early: [first]
