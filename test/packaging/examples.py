# The examples that hold no nnc code give nnc-run's numbers, and need no library of nnc's.
# RUN: %python %s %t
from support import BUILD, LOGISTIC, ROOT, WARNINGS, assert_close, last_column, needed_by, run, trained_output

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
