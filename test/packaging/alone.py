# The runtime builds with g++ and without LLVM: fetched by another project, and as a project of its own.
# REQUIRES: all-tests
# RUN: %python %s %t
import os
import re
import shutil
from pathlib import Path

from support import BARE, BUILD, DEPS, ROOT, build_consumer, build_with_pkg_config, needed_by, run

# A repository of the working tree as it is now, committed or not.
repository = Path("repository").resolve()
shutil.copytree(ROOT / "runtime", repository / "runtime")
for path in "CMakeLists.txt", "LICENSE", "NOTICE":
    shutil.copy(ROOT / path, repository)
git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
for command in ["init", "--initial-branch=main"], ["add", "."], ["commit", "-m", "The runtime"]:
    run(*git, *command, env=BARE)

# With ccache, every way of building shares one compilation of the sources, which is not optimized.
cached = {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache", "CCACHE_IGNOREOPTIONS": "-W*", "CMAKE_BUILD_TYPE": "None"}
cached["CCACHE_DIR"] = run("ccache", "--get-config", "cache_dir").strip()
settings = {"env": BARE | cached | {"CC": "gcc", "CXX": "g++"}}
options = [f"-DNNC_DEPS={DEPS}", "-DCMAKE_DISABLE_FIND_PACKAGE_MLIR=ON", "-DCMAKE_DISABLE_FIND_PACKAGE_LLVM=ON"]
options += [f"-DNNC_PROGRAM={BUILD}/bin/nnc", "--no-warn-unused-cli"]

for folder, shared in ("runtime", "OFF"), (".", "ON"):
    fetch = [f"-DREPOSITORY=file://{repository}", f"-DSUBDIR={folder}", f"-DBUILD_SHARED_LIBS={shared}"]
    said = build_consumer("fetched", *options, *fetch, **settings)
    assert "leaving out" not in said, said
    assert any("nnc" in library for library in needed_by("fetched/consumer")) == (shared == "ON")
run("cmake", "--install", "fetched", "--prefix", "unwanted")
assert not Path("unwanted").exists()

alone = ["cmake", "-S", "fetched/_deps/nnc-src/runtime", "-B", "alone", "-GNinja", "-DNNC_BUILD_TOOLS=OFF"]
run(*alone, *options, "-DBUILD_SHARED_LIBS=ON", **settings)
run("cmake", "--build", "alone", **settings)
prefix = Path("prefix").resolve()
run("cmake", "--install", "alone", "--prefix", prefix)
build_consumer("found", f"-DCMAKE_PREFIX_PATH={prefix}", *options, env=BARE)
build_with_pkg_config(prefix, "found/consumer-models")

# It links no driver, and exports its API and nothing else.
library = prefix / "lib/libnnc-runtime.so"
assert all(re.match(r"lib(c|m|gcc_s|stdc\+\+)\.|ld-linux", name) for name in needed_by(library)), needed_by(library)
exported = {line.split()[-1] for line in run("nm", "-D", "--defined-only", library).splitlines()}
headers = "".join(path.read_text() for path in prefix.glob("include/nnc/*.h"))
declared = set(re.findall(r"^(?!static|typedef)\w[^(\n;]*?\b(nnc_\w+)\(", headers, re.MULTILINE))
assert exported and exported == declared, exported ^ declared

# A back end whose header is missing, or is too old, is left out.
os.makedirs("old/include/vulkan")
Path("old/include/vulkan/vulkan_core.h").write_text("#define VK_HEADER_VERSION 239\n")
hidden = ["-DCMAKE_FIND_ROOT_PATH=" + str(Path("old").resolve()), "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
said = run(*alone, "--fresh", *hidden, "-DBUILD_SHARED_LIBS=ON", "-DCMAKE_SHARED_LINKER_FLAGS=-Wl,-z,defs", **settings)
assert re.findall(r"leaving out the (\w+)", said) == ["vulkan", "opencl", "webgpu"], said
run("cmake", "--build", "alone", **settings)

# With tools/ beside it, it also builds nnc-run, which then has no emulator. One source of each folder stands for all.
shutil.copytree(ROOT / "tools", repository / "tools")
openexr = "-DCMAKE_PREFIX_PATH=" + os.environ["NNC_STATIC_DEPS"]
run("cmake", "-S", repository / "runtime", "-B", "tools", "-GNinja", *options, openexr, **settings)
steps = run("ninja", "-C", "tools", "-t", "commands", "nnc-run")
assert "-o bin/nnc-run " in steps and "emulat" not in steps.replace(str(Path.cwd()), ""), steps
run(
    "ninja",
    "-C",
    "tools",
    *(f"{repository}/tools/{source}^" for source in ("data/Text.cpp", "nnc-run/Bench.cpp")),
    **settings,
)
