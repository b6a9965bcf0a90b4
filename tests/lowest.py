"""Runs a Python that has the lowest version of each dependency which pyproject.toml allows.

python -m tests.lowest -m pytest tests/cli
"""

import subprocess
import sys

from tests.support.requirements import ROOT, for_tests

HOME = ROOT / ".venv-lowest"


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], cwd=ROOT, stdout=subprocess.DEVNULL, check=True)


if __name__ == "__main__":
    python, floors = HOME / "bin/python", HOME / "floors.txt"
    uv("venv", "--allow-existing", "--python", sys.executable, HOME)
    floors.unlink(missing_ok=True)  # or uv would keep the versions in it
    uv(
        "pip",
        "compile",
        "pyproject.toml",
        "--extra=all",
        "--resolution=lowest-direct",
        "--python",
        python,
        "-o",
        floors,
    )
    uv("pip", "install", "--python", python, "--constraint", floors, "--editable", ".[all]", *for_tests())
    sys.exit(subprocess.call([python, *sys.argv[1:]]))
