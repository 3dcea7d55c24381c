# RUN: env PYTHONPATH=%S/Inputs %python %s %t %S/../../tools/bench/models/char_gpt.yaml
"""Past each limit of docs/limits.md, the refusal is quick and small. Up to it, a model is accepted."""

import resource
import sys
from pathlib import Path

from mistakes import MODEL, NETWORK, check, nnc, steps, train


def confine():
    """CPU time, since the machine may be busy, with a margin for a slower one."""
    resource.setrlimit(resource.RLIMIT_CPU, (2, 2))
    resource.setrlimit(resource.RLIMIT_DATA, (300 << 20, 300 << 20))


def chain(count, body):
    blocks = "".join(f"  f{n + 1}: {{args: [v], steps: ['{body.format(n)}']}}\n" for n in range(count))
    return "blocks:\n  f0: {args: [v], steps: [v]}\n" + blocks + steps(f"f{count}")


def nested_repeats(function):
    return f"""blocks:
      same: {{args: [v], steps: [v]}}
      a: {{args: [v], steps: [{function}: {{repeat: 1024}}]}}
      b: {{args: [v], steps: [a: {{repeat: 1024}}]}}\n""" + steps("b: {repeat: 1024}")


def names(count, pattern="n{}"):
    return ", ".join(pattern.format(n) for n in range(count))


def derivative(order, *before):
    return steps(*before, "tanh(_)", *["grad(_, x)"] * order)


TOO_LARGE = "more than 524288 operations"
check(
    [
        ("model: " + "[" * 64 + "]" * 64, "nest more than 64 deep"),
        ("model: " + "[" * 1_000_000, "nest more than 64 deep"),
        ("- " * 500_000, "nest more than 64 deep"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "aliases expand to more"),
        (f"a: &a {{{names(2000)}}}\nb: [{names(2000, '{{<<: *a}}')}]", "aliases expand to more"),
        (steps("(" * 1_000_000), "nests more than 200 deep"),
        (steps("x" + " + x" * 200_000), "nests more than 200 deep"),
        (steps("x * " + "-" * 1_000_000), "nests more than 200 deep"),
        (steps("$" + "n" * 201 + " = x"), "at most 200 characters"),
        (NETWORK + f"entries: {{${'n' * 201}: [h]}}", "at most 200 characters"),
        (train(f"freeze: [$'{'*' * 1001}']"), "at most 1000 characters"),
        (chain(9, "n" * 200 + " = f{0}(v)"), "more than 1000 characters together"),
        (f"inputs: ${{{names(1025, 'n{}: [1]')}}}", "'inputs' has 1025 items, and the limit is 1024"),
        (f"blocks: {{f: {{args: $[{names(50_000)}]}}}}", "'args' has 50000 items"),
        (NETWORK + f"outputs: $[{names(1025)}]", "'outputs' has 1025 items"),
        (NETWORK + f"entries: ${{{names(1025, 'n{}: [h]')}}}", "'entries' has 1025 items"),
        (train(f"metrics: ${{{names(1025, 'n{}: 1')}}}"), "'metrics' has 1025 items"),
        (steps("relu: {repeat: $1025}"), "'repeat' must be at most 1024"),
        (steps(*["linear: {units: 1, repeat: 1024}"] * 3), "more than 4096 parameter tensors"),
        (steps("zeros($[2 ** 30, 2 ** 30, 2 ** 30])"), "the limit is 1073741824 elements"),
        (steps("$linear(x, 2 ** 29)"), "the limit is 1073741824 elements"),
        (steps("x$[" + "None, " * 7 + "]"), "9 axes, and the limit is 8"),
        (steps("a = 1", *["([_, _])"] * 20), "this list nests more than 8 deep"),
        (steps("a = 1", *["([" + "_, " * 100 + "])"] * 8), TOO_LARGE),
        ("blocks: {f: {args: [v], steps: [g]}, g: {args: [v], steps: [$f]}}\n" + steps("f"), "'f' calls itself"),
        (chain(500, "f{0}(v)"), "nest more than 400 deep"),
        (chain(40, "f{0}(v) + f{0}(v)"), TOO_LARGE),
        (nested_repeats("softmax"), TOO_LARGE),
        (nested_repeats("same"), TOO_LARGE),
        (derivative(9), "a derivative of order 9, and the limit is 8"),
        (derivative(8, "softmax: {repeat: 1000}"), TOO_LARGE),
    ],
    preexec_fn=confine,
)

MODEL.write_text(NETWORK.ljust((1 << 20) + 1))
for path in (MODEL, "/dev/zero"):
    done = nnc(path, preexec_fn=confine)
    assert done.returncode == 1 and "a model file can have at most 1048576 bytes" in done.stderr, done

descent = [f"x{n + 1} = x{n} - 0.1 * grad(sin(x{n}), x{n})" for n in range(20)]
for model in [
    NETWORK.ljust(1 << 20),
    steps("n" * 200 + " = x", "x[" + "None, " * 6 + "]", "zeros([2 ** 30])", "(" * 199 + "x" + ")" * 199),
    steps("linear: {units: 1, repeat: 1024}"),
    derivative(8),
    Path(sys.argv[2]).read_text().replace("depth: 4", "depth: 200"),
    steps("x0 = x", *descent),
]:
    MODEL.write_text(model)
    done = nnc(MODEL)
    assert done.returncode == 0, done.stderr[:400]
