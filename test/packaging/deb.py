# The .deb works where it is unpacked, and depends on the package of each library that it needs.
# RUN: %python %s %t
import re
from pathlib import Path

from support import BARE, BUILD, LOGISTIC, needed_by, run, version

# Compression takes most of the time, and is not what is tested.
run(
    "cpack",
    "--config",
    BUILD / "CPackConfig.cmake",
    "-B",
    Path.cwd(),
    "-D",
    "CPACK_DEBIAN_COMPRESSION_TYPE=none",
    env=BARE,
)
[package] = Path().glob("*.deb")
assert package.name == f"nnc_{version()}_amd64.deb"
run("dpkg-deb", "--extract", package, "root")
run("root/usr/bin/nnc", LOGISTIC, "--target=vulkan", "--entries=infer", env=BARE)
assert "loss" in run("root/usr/bin/nnc", "train", LOGISTIC, "--target=cpu", env=BARE)

depends = set(re.findall(r"(?:^|, )([^ ,\n]+)", run("dpkg-deb", "--field", package, "Depends")))
own = list(Path("root/usr/lib/nnc").iterdir())
needed = set().union(*map(needed_by, [*Path("root/usr/bin").iterdir(), *own])) - {path.name for path in own}
owners = run("dpkg-query", "--search", *(f"*/{library}" for library in needed)).splitlines()
covered = {Path(line.split()[-1]).name for line in owners if line.split(":")[0] in depends}
assert needed <= covered, f"{depends} lack {needed - covered}"
