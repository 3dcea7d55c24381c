# The examples that hold no nnc code give nnc-run's numbers, and need no library of nnc's.
# RUN: %python %s %t
from pathlib import Path

from support import BUILD, DEPS, LOGISTIC, ROOT, WARNINGS, assert_close, last_column, needed_by, run, trained_output

for target, libraries in ("cpu", {"libc.so.6"}), ("vulkan", {"libc.so.6", "libvulkan.so.1"}):
    run("nnc", LOGISTIC, f"--target={target}", "--entries=fit,infer,eval", "-o", target)
    # A complaint of the validation layer would be among the lines, and be no number.
    printed = run(f"plain_{target}")
    assert_close(last_column(printed), trained_output(target))
    assert needed_by(BUILD / f"bin/plain_{target}") == libraries

# One object and the header are enough, even without the compiler's own library.
source = ROOT / "examples/embedding/plain_cpu/main.c"
expected = run("plain_cpu")
for compiler, *flags in ["gcc", "-pie"], ["gcc", "-no-pie"], ["clang-22", "-fuse-ld=lld"]:
    flags += ["-std=c99", "-O1", *WARNINGS, "-Wl,--fatal-warnings", "-nodefaultlibs"]
    run(compiler, *flags, "-Icpu", source, "cpu/logistic_regression.o", "-lc", "-o", "plain")
    assert run("./plain") == expected

# The Vulkan example checks its data, as no runtime does that for it.
folder = ROOT / "examples/embedding/plain_vulkan"
Path("gap.c").write_text((folder / "main.c").read_text().replace("{-1, -2}", "{-1, NAN}"))
sources = ["gap.c", folder / "player.c", "vulkan/logistic_regression.c"]
run("gcc", "-include", "math.h", "-Ivulkan", f"-I{folder}", f"-I{DEPS}/include", *sources, f"-L{DEPS}/lib", "-lvulkan")
assert "cannot train: 'x' has nan in row 2" in run("./a.out", status=1)
