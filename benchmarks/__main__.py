"""`python -m benchmarks` installs everything in an environment of its own, and goes on in there."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv-benchmarks"
PYTHON = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin") / "python"
REQUIREMENTS = ROOT / "benchmarks" / "requirements.txt"
BULLMQ = REQUIREMENTS.with_stem("requirements-bullmq")


def install():
    wanted = b"".join(path.read_bytes() for path in (REQUIREMENTS, BULLMQ, ROOT / "pyproject.toml"))
    installed, apart = ENVIRONMENT / "installed", ENVIRONMENT / "bullmq"
    if not installed.exists() or installed.read_bytes() != wanted:
        print(f"Installing worktray and its peers in {ENVIRONMENT.name}", flush=True)
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
        for arguments in (
            ["-r", REQUIREMENTS, "-e", ".[all]"],
            ["-r", BULLMQ, "--upgrade", "--no-warn-conflicts", "--target", apart],
        ):
            subprocess.run([PYTHON, "-m", "pip", "install", "-q", *arguments], cwd=ROOT, check=True)
        packages = sysconfig.get_path("purelib", "venv", {"base": ENVIRONMENT})
        Path(packages, "bullmq.pth").write_text(str(apart))
        installed.write_bytes(wanted)


if Path(sys.prefix).resolve() == ENVIRONMENT:
    from benchmarks.command import main

    main()
else:
    install()
    with subprocess.Popen([PYTHON, "-m", "benchmarks", *sys.argv[1:]], cwd=ROOT) as inside:
        try:
            sys.exit(inside.wait())
        except KeyboardInterrupt:  # it got the signal too, and is stopping its servers
            sys.exit(inside.wait())
