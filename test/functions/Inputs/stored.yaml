# Every stored type, and state.
inputs: {x: [batch, 5], i: {shape: [batch], type: i32}}
params: {unread: {shape: [100000], init: 1}}
model:
  - four = embedding(i, 21, 7)
  - eight = linear(concat([x, four]), 9)
  - brain = linear(tanh(eight), 3)
  - half = linear(tanh(brain), 11)
storage: {'four.*': i4, 'eight.*': i8, 'brain.*': bf16, 'half.*': f16}
train: {loss: sum(half) + sum(unread), optimizer: adam, batch: 4}
