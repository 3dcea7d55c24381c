"""Plants a fault that leaves all values right and makes the gradients a little too large. It must be found."""

import argparse
import itertools
import sys
import tempfile
from pathlib import Path

from fuzz import Trial, conformance
from models import make_model
from reference import Reference, WrongGradient

MODELS = 3
options = argparse.Namespace(bin=Path(sys.argv[1]), on="cuda-emulated:sm_90", write=None, timeout=120)


def planted(text, error):
    return text.replace("loss: total", f"loss: total + {error} * (total - detach(total))")


def seeds_with(precision):
    def suits(seed):
        model = make_model(seed)
        return model.precision == precision and model.parts == ["grad"] and model.graph.has_true_gradients

    return itertools.islice(filter(suits, itertools.count(1)), MODELS)


for seed in seeds_with("f32"):
    model = make_model(seed)
    model.text = planted(model.text, 0.01)
    try:
        Reference(model, seed).check_gradients()
    except WrongGradient:
        continue
    sys.exit(f"finite differences miss the fault in seed {seed}")

compile_case = conformance.compile_case
for precision, error in {"f32": 0.0005, "f16": 0.05}.items():

    def compile_wrongly(case, *arguments, error=error):
        case.model.write_text(planted(case.model.read_text(), error))
        compile_case(case, *arguments)

    conformance.compile_case = compile_wrongly
    for seed in seeds_with(precision):
        with tempfile.TemporaryDirectory() as folder:
            problem = Trial(seed, [], options).run(Path(folder))
        assert ".grad has error" in (problem or ""), f"seed {seed} in {precision}: {problem}"
