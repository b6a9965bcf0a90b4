"""What the tests need in an environment other than .venv."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
_ONLY_IN_VENV = re.compile(r"worktray|import-linter|mypy|playwright|ruff|schemathesis|types-|uv\b")


def for_tests():
    """The `dev` extra, without its checkers and its heavy libraries."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return [each for each in project["optional-dependencies"]["dev"] if not _ONLY_IN_VENV.match(each)]
