"""The wheel and the git URL, installed into a new environment and run outside the checkout."""

import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.paths import ROOT
from tests.support.waiting import wait_for


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_asks_and_serves(source, start, tiny, tmp_path):
    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", ROOT)
        (package,) = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    python, docowl = tmp_path / "env/bin/python", tmp_path / "env/bin/docowl"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", package)
    # The dependencies are borrowed. Their own .pth files are not read, so the checkout stays out.
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    installed = Path(run(python, "-c", "import mplug_docowl as m; print(m.__path__[0])").strip())
    assert installed.parent == site

    flags = ("--model", tiny, "--strict-lock", "--cache-dir", tmp_path / "cache")
    handbook = installed / "examples/handbook.pdf"
    assert run(docowl, "ask", handbook, "2200 W", "--task", "find", *flags) == "Power: 2200 W\n"
    assert run(docowl, "ask", handbook, "What is the power?", *flags) == "2200 W\n"
    server = start("serve", *flags, program=[docowl], cwd=tmp_path)
    assert wait_for(lambda: server.http.get("/page/static/work/pane.js").is_success)
    example = server.http.post("/page/examples/0", headers={"x-visit": "0" * 32})
    assert example.json()[0]["num_pages"] == 6
