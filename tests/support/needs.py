import ctypes
import os
import shutil
import sys
import time

import pytest

IS_WINE = sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version")
CHROMIUM_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def missing(what, how_to_get_it):
    """Skips the test for want of a program. CI installs them all, so there it fails."""
    message = f"{what} is not installed. {how_to_get_it}"
    if os.environ.get("CI"):
        pytest.fail(message)
    pytest.skip(message)


def find_chromium():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    return program or missing("Chromium", "Put it on PATH, on Debian with: apt-get install chromium")


def eventually(condition, seconds=20):
    """Waits until `condition()` is true, and returns its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value
