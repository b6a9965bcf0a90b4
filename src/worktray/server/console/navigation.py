"""The sections of the top bar. A section with several pages shows them as tabs."""

from collections.abc import Callable
from typing import NamedTuple


class Entry(NamedTuple):
    label: str
    address: str
    needs: str | None = None
    """One of the abilities in `abilities.py`."""

    def is_at(self, path: str) -> bool:
        return path.partition("/")[0] == self.address


class Section(NamedTuple):
    label: str
    pages: list[Entry]
    is_current: bool


_SECTIONS = {
    "Queues": [Entry("Queues", "")],
    "Approvals": [Entry("Approvals", "approvals")],
    "Machines": [Entry("Machines", "machines")],
    "Workflows": [Entry("Workflows", "workflows", "read workflows")],
    "Report": [Entry("Report", "report")],
    "Audit": [Entry("Audit", "audit", "read audit")],
    "Admin": [
        Entry("Tokens", "tokens", "manage tokens"),
        Entry("Assets", "assets", "manage assets"),
        Entry("People", "people", "manage tokens"),
        Entry("Subscriptions", "subscriptions", "subscribe"),
    ],
}
_AT_HOME = ("queues", "items", "new-queue")


def sections(path: str, may: Callable[[str], bool], has_workflows: Callable[[], bool]) -> list[Section]:
    """What the person may open, as seen from the page at `path`."""
    path = "" if path.partition("/")[0] in _AT_HOME else path
    found = []
    for label, entries in _SECTIONS.items():
        pages = [each for each in entries if each.needs is None or may(each.needs)]
        is_current = any(each.is_at(path) for each in pages)
        if pages and (is_current or label != "Workflows" or has_workflows()):
            found.append(Section(label, pages, is_current))
    return found
