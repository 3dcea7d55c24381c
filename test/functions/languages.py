# Several functions share one shader in each language, and give what nnc-run or PyTorch gave.
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
from hosts import SHADERS, run_all
from subjects import HERE, Call, from_case, from_model

field, shade = from_model(HERE / "field.yaml", "infer", "shade")
live = [field, *from_model(HERE / "layers.yaml", "infer")]
# Between them, these use every spelling, and names that are keywords.
baked = [shade]
for case in "dense_math", "tensor_casts", "edge_reserved_names":
    baked += from_case(case, with_buffer=False)[:1]

for language in "c", "glsl", "wgsl", "hlsl", "msl", "cuda":
    calls = [
        Call(subject, subject.compile(language, *([f"--binding={2 + i}"] if language in SHADERS else [])))
        for i, subject in enumerate(live)
    ]
    calls += [Call(subject, subject.compile(language, "--weights", subject.weights)) for subject in baked]
    run_all(calls, language)
