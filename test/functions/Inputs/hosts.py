"""Puts functions into one shader or program of each language, runs it, and checks the results.

The program reads `given` and writes `results`, in which the rows of each function follow those of
the one before. Function i has its weights at binding 2 + i, or in the file weights.i.
"""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from subjects import HERE, run

STAND_IN = HERE.parents[1] / "emulators" / "metal"
WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Wdouble-promotion", "-Werror"]
SANITIZE = ["-fsanitize=undefined,float-cast-overflow", "-fsanitize-trap=all"]


@dataclass
class Syntax:
    """For f32, i32 and u8: the type, and how a word becomes one."""

    types: tuple
    from_bits: tuple
    real_to_bits: str
    array: str = "{type} {name}[{count}];"
    loop: str = "for ({word} {name} = 0u; {name} < {count}u; {name}++)"
    output: str = "{}"


C = Syntax(("float", "int", "unsigned"), ("to_real({})", "(int){}", "{}"), "to_bits({})")
SYNTAX = {
    "glsl": Syntax(("float", "int", "uint"), ("uintBitsToFloat({})", "int({})", "{}"), "floatBitsToUint({})"),
    "hlsl": Syntax(("float", "int", "uint"), ("asfloat({})", "int({})", "{}"), "asuint({})"),
    "wgsl": Syntax(
        ("f32", "i32", "u32"),
        ("bitcast<f32>({})", "i32({})", "{}"),
        "bitcast<u32>({})",
        array="var {name}: array<{type}, {count}>;",
        loop="for (var {name} = 0u; {name} < {count}u; {name}++)",
        output="&{}",
    ),
}
SYNTAX["slang"] = SYNTAX["hlsl"]


def statements(calls, language):
    """Calls each function for the row `row`."""
    syntax = SYNTAX.get(language, C)
    word = syntax.types[2]
    to_word = f"{word}({{}})" if language in SYNTAX else "(unsigned){}"
    lines, read, written = [], 0, 0
    for number, call in enumerate(calls):
        rows, width = call.given().shape
        span = sum(each.count for each in call.outputs)
        arguments = (
            [f"(const {'unsigned' if call.is_compact else 'float'} *)weights[{number}]"] if call.takes_buffer else []
        )
        after, source, target = [], read, written
        lines.append(f"if (row < {rows}u) {{")
        for each in call.inputs + call.outputs:
            kind = {"i32": 1, "u8": 2}.get(each.type, 0)
            loop = syntax.loop.format(word=word, name="i", count=each.count)
            lines.append(syntax.array.format(type=syntax.types[kind], name=each.name, count=each.count))
            if each in call.inputs:
                value = syntax.from_bits[kind].format(f"given[{source}u + row * {width}u + i]")
                lines.append(f"{loop} {{ {each.name}[i] = {value}; }}")
                arguments.append(each.name)
                source += each.count
            else:
                value = (to_word if kind else syntax.real_to_bits).format(f"{each.name}[i]")
                after.append(f"{loop} {{ results[{target}u + row * {span}u + i] = {value}; }}")
                target += each.count
        arguments += [f"given[{source + i}u + row * {width}u]" for i in range(len(call.words))]
        arguments += [syntax.output.format(each.name) for each in call.outputs]
        lines += [f"{call.subject.name}({', '.join(arguments)});", *after, "}"]
        read, written = read + rows * width, written + rows * span
    return "\n".join(lines)


def sizes_of(calls):
    return [call.subject.rows * sum(each.count for each in call.outputs) for call in calls]


def given_to(calls):
    return np.concatenate([call.given().ravel() for call in calls])


def check(calls, results, where):
    for call, words in zip(calls, np.split(results, np.cumsum(sizes_of(calls))[:-1])):
        call.check(words, where)


SHADERS = {
    "glsl": """#version 450
// wgpu has no bitcast to a pair of halves.
#define unpackFloat2x16(bits) f16vec2(unpackHalf2x16(bits))
layout(std430, binding = 0) readonly buffer Given { uint given[]; };
layout(std430, binding = 1) buffer Results { uint results[]; };
FUNCTIONS
layout(local_size_x = 1) in;
void main() { uint row = gl_GlobalInvocationID.x; BODY }
""",
    "hlsl": """StructuredBuffer<uint> given : register(t0);
RWStructuredBuffer<uint> results : register(u1);
FUNCTIONS
[numthreads(1, 1, 1)] void main(uint3 id : SV_DispatchThreadID) { uint row = id.x; BODY }
""",
    "wgsl": """@group(0) @binding(0) var<storage, read> given: array<u32>;
@group(0) @binding(1) var<storage, read_write> results: array<u32>;
FUNCTIONS
@compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) { let row = id.x; BODY }
""",
}
SHADERS["slang"] = SHADERS["hlsl"]


def write_shader(calls, language):
    text = SHADERS[language].replace("BODY", statements(calls, language))
    code = text.replace("FUNCTIONS", "\n".join(call.text for call in calls))
    code = "enable f16;\n" * ("'enable f16;'" in code) + code
    Path(f"shader.{language}").write_text(code)
    return code


def to_spirv(language):
    if language == "slang":
        shifts = [word for kind in "tus" for word in (f"-fvk-{kind}-shift", 0, "all")]
        flags = ["-target", "spirv", "-profile", "spirv_1_3", "-entry", "main", "-stage", "compute", "-O0", *shifts]
        run("slangc", "shader.slang", *flags, "-o", "shader.spv")
    else:
        flags = ["-D", "-e", "main", "-Od"] if language == "hlsl" else []
        said = run("glslangValidator", "-V", *flags, "-S", "comp", f"shader.{language}", "-o", "shader.spv")
        assert "WARNING" not in said, said
    run("spirv-val", "shader.spv")
    return Path("shader.spv").read_bytes()


@functools.cache
def open_device():
    import wgpu

    return wgpu.gpu.request_adapter_sync().request_device_sync(required_features=["shader-f16", "float32-filterable"])


def bind_textures(arrays, first):
    """The layouts and the resources of each texture and its sampler, from arrays of [height, width, channels]."""
    device, layouts, resources = open_device(), [], []
    for array in arrays:
        height, width, channels = array.shape
        layers = np.pad(array, [(0, 0), (0, 0), (0, -channels % 4)]).reshape(height, width, -1, 4).transpose(2, 0, 1, 3)
        size = (width, height, len(layers))
        texture = device.create_texture(size=size, format="rgba32float", usage="TEXTURE_BINDING|COPY_DST")
        rows = {"bytes_per_row": 16 * width, "rows_per_image": height}
        device.queue.write_texture({"texture": texture}, np.ascontiguousarray(layers, "f4"), rows, size)
        sampler = device.create_sampler(
            address_mode_u="repeat", address_mode_v="repeat", mag_filter="linear", min_filter="linear"
        )
        resources += [texture.create_view(dimension="2d-array"), sampler]
        layouts += [{"texture": {"sample_type": "float", "view_dimension": "2d-array"}}, {"sampler": {}}]
    layouts = [{"binding": first + i, "visibility": "COMPUTE", **each} for i, each in enumerate(layouts)]
    return layouts, [{"binding": first + i, "resource": each} for i, each in enumerate(resources)]


def run_shader(calls, language, textures=()):
    import wgpu

    code = write_shader(calls, language)
    code = code if language == "wgsl" else to_spirv(language)
    # wgpu refuses the infinities and 16-bit integers in Slang's SPIR-V.
    if language == "slang":
        return
    device = open_device()
    usage = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
    contents = [given_to(calls), np.zeros(sum(sizes_of(calls)), np.uint32), *(c.subject.parameters for c in calls)]
    buffers = [device.create_buffer_with_data(data=data, usage=usage) for data in contents]
    more_layouts, more_entries = bind_textures(textures, len(buffers))
    layout = device.create_bind_group_layout(
        entries=[
            {"binding": i, "visibility": "COMPUTE", "buffer": {"type": "storage" if i == 1 else "read-only-storage"}}
            for i in range(len(buffers))
        ]
        + more_layouts
    )
    pipeline = device.create_compute_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=[layout]),
        compute={"module": device.create_shader_module(code=code), "entry_point": "main"},
    )
    entries = [{"binding": i, "resource": {"buffer": buffer}} for i, buffer in enumerate(buffers)] + more_entries
    encoder = device.create_command_encoder()
    compute = encoder.begin_compute_pass()
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, device.create_bind_group(layout=layout, entries=entries))
    compute.dispatch_workgroups(max(call.subject.rows for call in calls))
    compute.end()
    device.queue.submit([encoder.finish()])
    check(calls, np.frombuffer(device.queue.read_buffer(buffers[1]), np.uint32), language)


LIBRARY = """FUNCTIONS
QUALIFIERS float to_real(unsigned bits) { float x; COPY(&x, &bits, 4); return x; }
QUALIFIERS unsigned to_bits(float x) { unsigned bits; COPY(&bits, &x, 4); return bits; }
EXPORT void evaluate(unsigned row, const unsigned *given, const void *const *weights, unsigned *results) {
(void)to_real(to_bits(0.0f)), (void)given, (void)weights;
BODY
}
"""
# As much of CUDA as a function uses.
CUDA_ON_HOST = """#include <math.h>
#include <string.h>
#define __device__
inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
"""
COMPILERS = {
    "c": ["clang-22", "-xc", "-std=c99", "-pedantic"],
    "cuda": ["clang++-22", "-xc++", "-std=c++14", "-include", "cuda_on_host.h"],
    "msl": [
        "clang++-22",
        "-xc++",
        "-std=c++14",
        "-Xclang",
        "-cl-single-precision-constant",
        "-nostdinc",
        "-isystem",
        STAND_IN,
    ],
}


def write_library(calls, language, path, qualifiers="static inline", export="", copy="__builtin_memcpy"):
    text = LIBRARY.replace("QUALIFIERS", qualifiers).replace("EXPORT", export).replace("COPY", copy)
    text = text.replace("BODY", statements(calls, language))
    Path(path).write_text(text.replace("FUNCTIONS", "\n".join(call.text for call in calls)))
    return path


def run_library(calls, language):
    import ctypes

    Path("cuda_on_host.h").write_text(CUDA_ON_HOST)
    source = write_library(calls, language, f"library.{language}", export="" if language == "c" else 'extern "C"')
    # A library is loaded once for each name.
    library = Path(f"{language}-{len(list(Path().glob('*.so')))}.so").resolve()
    run(*COMPILERS[language], *WARNINGS, *SANITIZE, "-fPIC", "-shared", source, "-o", library, "-lm")
    given, results = given_to(calls), np.zeros(sum(sizes_of(calls)), np.uint32)
    weights = np.array([call.subject.parameters.ctypes.data for call in calls], np.uintp)
    evaluate = ctypes.CDLL(str(library)).evaluate
    for row in range(max(call.subject.rows for call in calls)):
        evaluate(row, given.ctypes, weights.ctypes, results.ctypes)
    check(calls, results, language)


def compile_elsewhere(calls, language):
    """With the language's own compiler, or a second one."""
    if language == "c":
        run("gcc", "-std=c11", "-pedantic", *WARNINGS, "-fsyntax-only", write_library(calls, "c", "second.c"))
    if language == "cuda":
        source = write_library(calls, "cuda", "kernel.cu", "static __device__", "__global__", "memcpy")
        run("nvcc", "-Werror", "all-warnings", "-ptx", source)


def run_all(calls, language):
    (run_shader if language in SHADERS else run_library)(calls, language)
    compile_elsewhere(calls, language)
