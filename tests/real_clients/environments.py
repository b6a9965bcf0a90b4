"""An environment for each outside client, because they are heavy and do not agree on their dependencies.

python -m tests.real_clients.environments
pytest tests/real_clients
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]


def python_of(client):
    return ROOT / ".venv-clients" / client / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(requirements):
    python = python_of(requirements.stem)
    if not python.exists():
        venv.create(python.parents[1], symlinks=os.name != "nt")
    # A UiPath robot needs nothing of worktray's.
    own = [] if requirements.stem == "uipath" else ["--editable", f"{ROOT}[postgres]"]
    pip = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", python]
    subprocess.run([*pip, "--requirement", requirements, *own], check=True)


if __name__ == "__main__":
    for each in sorted(Path(__file__).with_name("requirements").glob("*.txt")):
        install(each)
