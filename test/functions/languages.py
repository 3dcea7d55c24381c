# Several functions share one shader in each language, and give what nnc-run or PyTorch gave.
# RUN: rm -rf %t && mkdir %t && cd %t && env GALLIVM_PERF=nopt %python %s
from hosts import SHADERS, run_all
from subjects import HERE, Call, from_case, from_model

field, shade = from_model(HERE / "field.yaml", "infer", "shade")
(layers,) = from_model(HERE / "layers.yaml", "infer")
# Between them, these use every spelling, and names that are keywords.
names = "dense_math", "tensor_casts", "edge_reserved_names", "field_iterate"
cases = [from_case(name, with_buffer=False)[0] for name in names]

for language in "c", "glsl", "wgsl", "hlsl", "slang", "msl", "cuda":
    binding = ["--binding=2"] if language in SHADERS else []
    live = [Call(subject, subject.compile(language, *binding)) for subject in (field, layers)]
    baked = [Call(subject, subject.compile(language, "--weights", subject.weights)) for subject in (shade, *cases)]
    # A driver's time grows faster than a shader's length.
    for calls in [[live[0], baked[0]], [live[1]], baked[1:]] if language in SHADERS else [live + baked]:
        run_all(calls, language)
