import re
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[3] / "examples" / "onboarding"


def test_the_example_prints_what_its_page_says():
    printed = subprocess.check_output([sys.executable, "-B", EXAMPLE / "onboarding.py"], text=True)
    assert printed == re.search(r"```text\n(.*?)```", (EXAMPLE / "README.md").read_text(encoding="utf-8"), re.S)[1]
