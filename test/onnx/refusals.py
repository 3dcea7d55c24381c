# A damaged or oversized file is refused with its place and cause, and its external data stays in its folder.
# RUN: %python %s %t
import copy
import os
from pathlib import Path

import numpy as np
import onnx
from support import LAYER, WEIGHT, model_of, results_of, run


def refused(model, *texts, path="m/model.onnx"):
    if model is not None:
        Path(path).write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    said = run("nnc", path, "--emit=nn", status=1)
    assert all(text in said for text in texts), said


def changed(change):
    model = copy.deepcopy(LAYER)
    change(model)
    return model


def external(**keys):
    def change(model):
        weight = model.graph.initializer[0]
        weight.ClearField("raw_data")
        weight.data_location = onnx.TensorProto.EXTERNAL
        for key, value in keys.items():
            weight.external_data.add(key=key, value=str(value))

    return changed(change)


os.mkdir("m")
whole = LAYER.SerializeToString()
for damaged in (b"", whole[:100], whole[:-700], b"inputs: {x: [batch, 2]}"):
    refused(damaged, "cannot read 'm/model.onnx': it is damaged, or is no ONNX model")
refused(b"version https://git-lfs.github.com/spec/v1\n", "run 'git lfs pull'")
os.truncate("m/model.onnx", 2**31)
refused(None, "at most 2 GiB")
refused(changed(lambda model: model.graph.node.extend([onnx.NodeProto()] * 300_000)), "cannot read")
refused(changed(lambda model: model.graph.initializer[1].dims.append(10**6)), "'fc.bias'", "but has 800")
refused(changed(lambda model: model.graph.initializer[1].dims.append(2**40)), "'fc.bias' has an impossible size")
refused(changed(lambda model: setattr(model.opset_import[0], "version", 99)), "it has opset 99")

refused(changed(lambda model: setattr(model.graph.node[1], "op_type", "Tanj")), ":3:1: error: the Tanj node 'second'")
refused(changed(lambda model: model.graph.node[1].input.insert(0, "y")), "node 'second': no earlier node gives 'y'")
refused(changed(lambda model: model.graph.node[0].ClearField("attribute")), "the Gemm node 'first': ")
refused(changed(lambda model: model.graph.node[1].attribute.add(name="gain")), "its attribute 'gain'")
refused(model_of("(float[4] x) => (float[4] y) { s = SplitToSequence(x) y = Relu(s) }"), "input 1 is a sequence")
for index in (-5, 4):
    lookup = f"(float[4] x) => (float y) {{ i = Constant <value_int = {index}> () y = Gather(x, i) }}"
    refused(model_of(lookup), "the Gather node of 'y'")

Path("secret").write_bytes(WEIGHT.tobytes())
Path("m/data").write_bytes(b"skip" + WEIGHT.tobytes())
os.symlink("../secret", "m/link")
os.symlink("..", "m/up")
os.mkfifo("m/pipe")
for location in ("../secret", os.path.abspath("secret"), "up/../secret"):
    refused(external(location=location), "'fc.weight'", "outside the model's folder")
for location in ("link", "up/secret"):
    refused(external(location=location), "a link out of the model's folder")
refused(external(location="pipe"), "not a plain file")
refused(external(location="absent"), "cannot be opened")
refused(external(location="data", offset=8), "ends too early")
refused(external(location="data", offset=-4), "offset is no number")

onnx.save(LAYER, "inner.onnx")
Path("m/model.onnx").write_bytes(external(location="data", offset=4).SerializeToString())
for name, path in {"inner": "inner.onnx", "outer": "m/model.onnx"}.items():
    run("nnc", path, "--target=cpu", "--variant=baseline", "-o", name)
inner, outer = (results_of(name, "infer", x=np.eye(3))["y"] for name in ("inner", "outer"))
np.testing.assert_array_equal(inner, outer)
