"""Makes new processes take the kernels of an older x86 CPU. Needs Linux and a C compiler."""

import subprocess
from pathlib import Path

KINDS = {"no-vnni": [], "avx2": ["-DAVX2"]}


def environment(kind: str, folder: Path) -> dict[str, str]:
    library, source = folder / f"{kind}.so", Path(__file__).with_suffix(".c")
    subprocess.run(["cc", "-shared", "-fPIC", *KINDS[kind], source, "-o", library], check=True)
    return {"LD_PRELOAD": str(library)}
