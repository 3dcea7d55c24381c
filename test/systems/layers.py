# RUN: %python %s
# END.
"""The runtime and nnc-run reach the system only through runtime/system, and the compiler only through LLVM."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["NNC_BUILD"])
COMPILER = ["compiler", "dialects", "layers", "passes", "targets", "tools/nnc"]
RUNTIME = ["runtime", "tools/data", "tools/nnc-run"]

STANDARD = r"[a-z_]+|std(bool|def|int|lib)\.h|string\.h"
LIBRARIES = r"(CL|CLI|fast_float|nlohmann|spirv-tools|spirv_cross|vulkan|yaml-cpp)/.*"
LIBRARIES += r"|(jerror|jpeglib|onnx-ml\.pb|png|stb_image|stb_image_write|Iex|Imf\w+|utf8proc|webp/demux|wgpu|zlib)\.h"
SYSTEMS = r"\b(_WIN32|_WIN64|__MINGW\w+|__CYGWIN__|__APPLE__|__ANDROID__|__linux__|__unix__|__GLIBC__)\b"
# Metal is itself a part of one system. native.h is text for the user's compiler, whose own header <intrin.h> is.
EXCEPTIONS = {"runtime/metal/Driver.cpp": {"__APPLE__"}, "compiler/linkable/include/native.h": {"intrin.h"}}


def system_uses(text):
    headers = re.findall(r"(?m)^# *include <(.*)>", text)
    return {name for name in headers if not re.fullmatch(f"{STANDARD}|{LIBRARIES}", name)} | set(
        re.findall(SYSTEMS, text)
    )


assert system_uses("#include <unistd.h>\n#include <vector>\n#ifdef _WIN32\n") == {"unistd.h", "_WIN32"}
sources = [path for top in COMPILER + RUNTIME for end in ("cpp", "h", "hpp") for path in (ROOT / top).rglob(f"*.{end}")]
assert len(sources) > 400
for path in [*sources, ROOT / "tools/nnc-opt.cpp"]:
    name, text = str(path.relative_to(ROOT)), path.read_text()
    if not name.startswith("runtime/system/"):
        assert system_uses(text) <= EXCEPTIONS.get(name, set()), (name, system_uses(text))
        assert not re.search("runtime/system/(posix|windows)", text), name
    assert not (name.startswith(tuple(f"{top}/" for top in COMPILER)) and '"runtime/system/' in text), name


# A standard header may declare more than the standard does, as <csignal> does `kill`. So look at what the code calls.
def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


headers = ["ctype", "fenv", "inttypes", "locale", "math", "signal", "stdio", "stdlib", "string", "time", "wchar"]
includes = "".join(f"#include <{name}.h>\n" for name in headers)
standard_c = set(re.findall(r"\w+", output_of("clang-22", "-std=c11", "-E", "-P", "-", input=includes)))
# What Clang or the inline code of the C++ library calls, and the C functions of other libraries.
IMPLIED = r"_.*|bcmp|exp10f?|sincosf?|nanosleep|sched_yield|syscall|pthread_(mutex|rwlock|cond|once|self).*"
IMPLIED += r"|(LLVM|spv|nnc_|png_|jpeg_|stbi_|utf8proc_|inflate|crc32|WebP).*"


def calls_of(objects):
    names = set(output_of("nm", "--undefined-only", "--format=just-symbols", *objects).split())
    return {name for name in names - standard_c if not re.fullmatch(IMPLIED, name)}


objects = re.findall(r'"command": ".* -o (\S+) ', (BUILD / "compile_commands.json").read_text())
objects = [BUILD / name for name in objects if name.startswith(tuple(f"{top}/" for top in COMPILER + RUNTIME))]
system = [path for path in objects if "system/posix" in str(path) or "nnc-system" in str(path)]
assert {"dlopen", "mmap", "fsync"} <= calls_of(system)
assert len(objects) > 300 and not calls_of(set(objects) - set(system)), calls_of(set(objects) - set(system))
