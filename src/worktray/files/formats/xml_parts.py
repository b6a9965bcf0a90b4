"""Reads the XML files inside a zipped workbook as streams."""

from collections.abc import Callable
from xml.parsers import expat
from zipfile import ZipFile

Attributes = dict[str, str]


class Part:
    """One XML file of the archive. `starts` and `ends` hold what to do at each tag, by its local name."""

    def __init__(self) -> None:
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.starts: dict[str, Callable[[Attributes], object]] = {}
        self.ends: dict[str, Callable[[], object]] = {}

    def read(self, archive: ZipFile, name: str) -> None:
        starts, ends = self.starts, self.ends

        def start(tag: str, attributes: Attributes) -> None:
            if handle := starts.get(tag.rpartition(":")[2]):
                handle(attributes)

        def end(tag: str) -> None:
            if handle := ends.get(tag.rpartition(":")[2]):
                handle()

        self.parser.StartElementHandler, self.parser.EndElementHandler = start, end
        with archive.open(stored_name(archive, name) or name) as file:
            self.parser.ParseFile(file)


def stored_name(archive: ZipFile, name: str) -> str | None:
    """Finds a part's name in the archive. Programs write it in any letter case, and some with backslashes."""
    return next((part for part in archive.namelist() if part.replace("\\", "/").lower() == name.lower()), None)


def elements(archive: ZipFile, name: str, tag: str, inside: str = "") -> list[Attributes]:
    """The attributes of each such element, by their local names. With `inside`, only of those in that element."""
    part, found, kept = Part(), list[Attributes](), list[Attributes]()
    part.starts[tag] = lambda given: found.append({key.rpartition(":")[2]: given[key] for key in given})
    part.starts[inside], part.ends[inside] = lambda _: found.clear(), lambda: kept.extend(found)
    if stored_name(archive, name):
        part.read(archive, name)
    return kept if inside else found
