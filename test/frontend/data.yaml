# RUN: cd %S && nnc data.yaml --target=cpu -o %t
# RUN: %python -m json.tool --sort-keys --compact %t/manifest.json | FileCheck %s -DFOLDER=%S
constants: {n: 4}
inputs:
  x: [batch, 2]
  label: {shape: [batch], type: i32}
model:
  - linear: 2
train:
  loss: cross_entropy(output, label)
  optimizer: sgd
  batch: 2 * n
  epochs: 3
data:
  # CHECK: "data":{"test":{"label":{"classes":["07","no"],"columns":[-1,"2020"],"decimal":",","file":"/data/a.csv"},"x":{"as":"coordinates","file":"[[FOLDER]]/absent.png"}}
  test:
    x: {file: ./absent.png, as: coordinates}
    label: {file: /data/a.csv, columns: [-1, '2020'], decimal: ',', classes: [07, no]}
  # CHECK-SAME: "train":{"label":{"values":[1]},"x":{"values":{{\[\[}}-0.5,0.25]]}}
  train:
    x: [[-0.5, 1 / n]]
    label: [1]
# CHECK-SAME: "name":"data"
# CHECK-SAME: "train":{"batch":8,"classifier":{"labels":"label","logits":"output"},"epochs":3,"ranks":{"weights":["rank_weight.0"]},"seed":0,"shuffle":true}
