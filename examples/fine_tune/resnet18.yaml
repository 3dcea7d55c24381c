# Fine-tunes timm's pretrained ResNet-18 on a folder `pictures`, which has a sub-folder for each class.
#   ./export_backbone.py
#   nnc train resnet18.yaml -D classes=2 -o bundle --save tuned.safetensors
#   ./classify_in_timm.py tuned.safetensors some.jpg
precision: f16
constants: {classes: 2}
# Without a prefix, the parameters keep timm's names.
imports: {backbone: {file: backbone.onnx, prefix: false}}
inputs:
  image: {shape: [batch, 3, 224, 224], type: u8}
  label: {shape: [batch], type: i32}
model:
  - backbone((image / 255 - [[[0.485]], [[0.456]], [[0.406]]]) / [[[0.229]], [[0.224]], [[0.225]]])
  - fc = linear(_, classes)
train:
  loss: cross_entropy(fc, label)
  metrics: {accuracy: 'accuracy(fc, label)'}
  optimizer: {adamw: {lr: 3e-3}}
  freeze: ['conv1.*', 'bn1.*', 'layer1.*', 'layer2.*']
  lr_scale: {'layer*': 0.03}
  batch: 16
  epochs: 5
data:
  train: {image: {folder: pictures, as: images}, label: {folder: pictures, as: labels}}
