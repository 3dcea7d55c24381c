# What a bundle's `network` depends on.
# RUN: rm -rf %t && mkdir %t && cd %t && env PYTHONPATH=%S/Inputs %python %s
from host import compile_model

MODEL = """constants: {width: 4, lr: 0.1, k: 2}
inputs: {x: [batch, 3], y: [batch, 1]}
params: {w: {shape: [1], init: 0}}
blocks:
  scale: {args: [k], steps: [k * width]}
  penalty: {args: [v], steps: [mean(v * v)]}
model:
  - linear: {units: width, bias: false, activation: scale}
  - o = linear(_[:, 1:], 1) + w
train: {loss: 'penalty(o - y)', optimizer: {sgd: {lr: lr}}}
"""


def network(old="", new="", *options):
    assert old in MODEL
    return compile_model(MODEL.replace(old, new), "--entries=prepare", *options)[1]["network"]


# Users' checkpoints hold this, so it must never change.
KNOWN = "28b975ebc1efecd1"
assert network() == KNOWN, network()

for same in [
    ("model:", "name: other\nprecision: f16 # a note\nmodel:"),
    ("units: width, bias: false", "bias: false, units: 4"),
    ("linear(_[:, 1:], 1) + w", "(linear( _[:,1:],1 ))+w"),
    ("mean(v * v)", "mean(abs(v))"),
    ("{sgd: {lr: lr}}}", "adam}\ndata: {train: {x: x.csv}}"),
    ("", "", "-Dlr=1", "-Dk=3"),
]:
    assert network(*same) == KNOWN, same

changes = [
    ("", "", "-Dwidth=5"),
    ("k * width", "k / width"),
    ("activation: scale", "activation: relu"),
    ("1:]", ":3]"),
    ("+ w", "- w"),
    ("x: [batch, 3]", "x: {shape: [batch, 3], type: u8}"),
    ("x: [batch, 3], y: [batch, 1]", "y: [batch, 1], x: [batch, 3]"),
    ("shape: [1]", "shape: []"),
]
assert len({KNOWN, *(network(*change) for change in changes)}) == len(changes) + 1
