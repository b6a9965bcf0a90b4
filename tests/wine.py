"""Runs Windows' own Python, with worktray's Windows dependencies, under Wine. The first run installs them.

python -m tests.wine -m pytest tests/cli
python -m tests.wine -m worktray --help
python -m tests.wine --windows-7 -m pytest tests/server/test_remote.py

It needs micromamba, and Debian's wine, wine64 and binutils-mingw-w64-x86-64.
"""

import os
import shutil
import subprocess
import sys

from tests.support.requirements import ROOT, for_tests

HOME = (ROOT / ".venv-wine").resolve()
PYTHON = HOME / "python/python.exe"
WINE = "/usr/lib/wine/wine64"
VERSION = "3.11"  # 3.12's `platform` module calls a function that Wine 8 lacks

# Without CI, the tests that need a Linux program, such as PostgreSQL, are skipped.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in ("CI", "PYTHONDONTWRITEBYTECODE")} | {
    "WINEPREFIX": str(HOME / "prefix"),
    "WINEDEBUG": "-all",
    # No .NET, browser or desktop menu to set up. No mount manager either: asking it triples the time of each `stat`.
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,mountmgr.sys=",
    "PYTHONPATH": f"Z:{ROOT / 'src'}",
}


def run(*command):
    subprocess.run(command, env=ENVIRONMENT, stdin=subprocess.DEVNULL, check=True)


def set_up_windows():
    """Wheels written in Rust need one function that Wine 8 lacks, so a library forwards it to its older twin."""
    library = HOME / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
    if not library.exists():
        run(WINE, "winecfg", "-v", "win10")
        exports = HOME / "forward.def"
        exports.write_text("LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
        run("x86_64-w64-mingw32-ld", "--shared", "-e", "0", "-o", library, exports)


def as_windows_7():
    """A copy of Python that seems to run on Windows 7. Only then does libcurl use a CA file as Wine 8 allows."""
    copy = shutil.copy(PYTHON, PYTHON.with_name("python-on-7.exe"))
    run(WINE, "reg", "add", r"HKCU\Software\Wine\AppDefaults\python-on-7.exe", "/v", "Version", "/d", "win7", "/f")
    return copy


def install_python():
    if not PYTHON.exists():
        run(
            "micromamba",
            "create",
            "-qy",
            "-p",
            PYTHON.parent,
            "--platform=win-64",
            "-c",
            "conda-forge",
            f"python={VERSION}",
        )
    stamp, project = HOME / "installed", (ROOT / "pyproject.toml").read_bytes()
    if not (stamp.exists() and stamp.read_bytes() == project):
        target = [
            "--python-platform=windows",
            "--python-version",
            VERSION,
            "--target",
            HOME / "python/Lib/site-packages",
        ]
        run(sys.executable, "-m", "uv", "pip", "install", "--quiet", *target, f"{ROOT}[all]", *for_tests())
        stamp.write_bytes(project)


if __name__ == "__main__":
    HOME.mkdir(exist_ok=True)
    install_python()
    set_up_windows()
    command = [as_windows_7(), *sys.argv[2:]] if sys.argv[1:2] == ["--windows-7"] else [PYTHON, *sys.argv[1:]]
    # Under Wine, Python cannot start if its output is a file.
    piped = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([WINE, *command], env=ENVIRONMENT, **piped) as python:
        for line in python.stdout:
            os.write(sys.stdout.fileno(), line)
    sys.exit(python.returncode)
