import os
import shutil
import subprocess
from pathlib import Path
from textwrap import dedent

import pytest

from tests.real_clients.environments import python_of
from tests.support.needs import missing

# Without these, the libraries would turn to their makers' clouds.
SETTINGS = {
    "uipath": {"UIPATH_TELEMETRY_ENABLED": "false", "UIPATH_TRACING_ENABLED": "false", "UIPATH_ROBOT_KEY": "desk-7"},
    "robocorp": {
        "RC_WORKITEM_ADAPTER": "worktray.adapters.robocorp.Adapter",
        "RC_VAULT_SECRET_MANAGER": "worktray.adapters.robocorp_vault.Adapter",
    },
    "rpaframework": {
        "RPA_WORKITEMS_ADAPTER": "worktray.adapters.rpaframework.Adapter",
        "RPA_SECRET_MANAGER": "worktray.adapters.rpaframework_vault.Adapter",
    },
}
SETTINGS["template"] = SETTINGS["robocorp"] | SETTINGS["rpaframework"]


def _is_inherited(name):
    return not name.upper().startswith(("UIPATH_", "RC_", "RPA_")) and not name.upper().endswith("_PROXY")


@pytest.fixture
def python(tmp_path):
    """Runs a client's Python in a folder that holds the files of robots/."""
    folder = shutil.copytree(Path(__file__).with_name("robots"), tmp_path / "robots")

    def run(client, *arguments, status=0, **variables):
        if not python_of(client).exists():
            missing(client, "Run: python -m tests.real_clients.environments")
        inherited = {name: value for name, value in os.environ.items() if _is_inherited(name)}
        done = subprocess.run(
            [python_of(client), *map(dedent, arguments)],
            cwd=folder,
            env=inherited | SETTINGS[client] | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def queues(tray):
    return [tray.create_queue(name) for name in ("seeds", "invoices")]


@pytest.fixture
def robot(python, kind, url, tray, queues):
    """Runs a robot on an adapter. On a server it has the robot role, and no more."""
    access = {"WORKTRAY_URL": url, "WORKTRAY_OUTPUT_QUEUE": "invoices"}
    if kind == "server":
        access["WORKTRAY_TOKEN"] = tray.tokens.create("robot", role="robot")

    def run(client, *arguments, takes="seeds", **options):
        return python(client, *arguments, WORKTRAY_INPUT_QUEUE=takes, **access, **options)

    return run
