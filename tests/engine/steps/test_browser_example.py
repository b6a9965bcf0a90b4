import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import find_chromium

ROBOT = Path(__file__).parents[3] / "examples" / "browser" / "robot.py"


def test_payments_that_time_out_in_a_browser_are_checked_and_made_once():
    find_chromium()
    pytest.importorskip("playwright")
    lines = subprocess.check_output([sys.executable, "-B", ROBOT], text=True).splitlines()
    # On a busy machine other clicks may time out too, so the lines between these can differ.
    assert {"INV-2: the check finds R-2", "INV-3: the check finds no payment"} <= set(lines)
    assert (lines.count("INV-2: clicks on Pay"), lines[-1]) == (1, "The bank has paid INV-1, INV-2, INV-3")
