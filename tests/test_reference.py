"""docs/reference/ is current, and its written parts miss no public name."""

import inspect
import re

import pytest

import worktray
from tests import reference
from worktray.blocks import Start
from worktray.model.filters import FilterArguments

PYTHON, BLOCKS = ((reference.FOLDER / name).read_text(encoding="utf-8") for name in ("python.md", "blocks.md"))


def names_in(text):
    return set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`|^#+ .*", text, re.M))))


def section(title):
    return re.search(rf"^## {title}\n(?s:.*?)(?=^## )", PYTHON, re.M)[0]


def test_the_generated_parts_are_current():
    for path, text in reference.pages().items():
        assert path.read_text(encoding="utf-8") == text, f"{path.name} is stale. Run: python -m tests.reference"


def test_every_exported_name_and_filter_is_there():
    assert set(worktray.__all__) - names_in(PYTHON) == set()
    assert FilterArguments.__optional_keys__ - names_in(section("Filters")) == set()


@pytest.mark.parametrize("name", ["Tray", "Queue", "Item", "HeldItem", "Batch", "Workflow", "Settings"])
def test_every_member_stands_with_its_class(name):
    cls = getattr(worktray, name)
    mixins = [base for base in cls.__bases__ if base.__name__ not in worktray.__all__]
    own = {member for part in (cls, *mixins) for member in (*vars(part), *inspect.get_annotations(part))}
    own -= set(dir(worktray.Item)) if name == "HeldItem" else set()
    assert {member for member in own if not member.startswith("_")} - names_in(section(name)) == set()


def test_every_block_is_there():
    blocks = {name for name, member in inspect.getmembers(Start) if hasattr(member, "is_block")}
    assert blocks - names_in(BLOCKS) == set()
