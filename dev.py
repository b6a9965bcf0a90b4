"""python dev.py demo          pays 300 made-up invoices with four robots
python dev.py test [ARGS]   runs the tests, and passes ARGS on to pytest"""

import os
import signal
import subprocess
import sys
import venv
from contextlib import suppress
from pathlib import Path

SCRIPTS = Path(".venv", "Scripts" if os.name == "nt" else "bin")
DEMO = (
    "--url demo.db run invoices examples/invoices/robot.py:pay"
    " --load examples/invoices/invoices.xlsx --results demo-results.xlsx --max-retries 2 --robots 4"
)
NEXT = """
Open demo-results.xlsx: it is the file of invoices, with the outcome beside each row. Then try:
  {worktray} list invoices --status failed_business
  {worktray} history 13
  {worktray} serve
The last one starts the console: open http://127.0.0.1:8642/ and paste the token that its first start prints.
Run the demo again, and nothing is paid twice. Delete demo.db to start over."""


def say(text):
    with suppress(OSError):  # whoever reads the pipe, such as `head`, has had enough
        os.write(sys.stdout.fileno(), f"{text}\n".encode())


def python(*arguments):
    if status := subprocess.call([SCRIPTS / "python", "-m", *arguments]):
        sys.exit(status)


def install(extra):
    """The `dev` extra holds every other."""
    project = Path("pyproject.toml").read_bytes()
    stamps = [Path(".venv", f"installed-{name}") for name in (extra, "dev")]
    if not any(stamp.exists() and stamp.read_bytes() == project for stamp in stamps):
        say("Installing into .venv ...")
        if not any(SCRIPTS.glob("pip*")):
            venv.create(".venv", with_pip=True, symlinks=os.name != "nt")
        python("pip", "install", "--quiet", "--disable-pip-version-check", "--editable", f".[{extra}]")
        stamps[0].write_bytes(project)


os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # each robot would compile worktray anew
os.chdir(Path(__file__).resolve().parent)
signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the child, which may want to finish its work
if sys.argv[1:] == ["demo"]:
    install("server")
    say(f"$ {SCRIPTS / 'worktray'} {DEMO}")
    python("worktray", *DEMO.split())
    say(NEXT.format(worktray=f"{SCRIPTS / 'worktray'} --url demo.db"))
elif sys.argv[1:2] == ["test"]:
    install("dev")
    workers = min((os.cpu_count() or 1) + 2, 16)  # more than there are cores, because many tests wait
    python("pytest", "--numprocesses", str(workers), "--dist", "worksteal", *sys.argv[2:])
else:
    sys.exit(__doc__)
