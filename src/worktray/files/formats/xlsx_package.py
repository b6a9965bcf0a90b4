"""Finds the parts of an .xlsx file."""

from posixpath import basename, dirname, join, normpath
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring
from zipfile import ZipFile

from worktray.files.formats.xml_parts import elements, stored_name

_USUAL_WORKBOOK, _USUAL_STYLES, _USUAL_TEXTS = "xl/workbook.xml", "xl/styles.xml", "xl/sharedStrings.xml"


class _Link(NamedTuple):
    id: str
    kind: str
    part: str


class Package:
    """Where the parts of an .xlsx file are. Its relationships say so, and most programs use the usual names."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self.workbook = self._only("", "officeDocument", _USUAL_WORKBOOK)
        self.styles = self._only(self.workbook, "styles", _USUAL_STYLES)
        self.texts = self._only(self.workbook, "sharedStrings", _USUAL_TEXTS)
        links = {link.id: link for link in self._links_of(self.workbook)}
        self._sheets = {
            sheet["name"]: links.get(sheet.get("id", ""), _Link("", "", ""))
            for sheet in elements(archive, self.workbook, "sheet")
        }
        self.sheets = {name: link.part for name, link in self._sheets.items()}
        """Each sheet's part by the sheet's name, in the workbook's order."""

    def linked(self, part: str, kind: str) -> list[str]:
        """The parts of this kind that a part links to."""
        return [link.part for link in self._links_of(part) if link.kind == kind]

    def under_usual_names(self) -> dict[str, str | bytes] | None:
        """A copy's parts, each as its present name or as new content. None if the names are usual already."""
        fixed = {_USUAL_WORKBOOK: self.workbook, _USUAL_STYLES: self.styles, _USUAL_TEXTS: self.texts}
        sheets = [link for link in self._sheets.values() if link.kind.endswith("sheet")]
        if all(part in ("", usual) for usual, part in fixed.items()) and all(
            link.part.startswith(f"xl/{link.kind}s/") for link in sheets
        ):
            return None
        moved = [link._replace(part=f"{link.kind}s/{number}.xml") for number, link in enumerate(sheets)]
        names = fixed | {f"xl/{new.part}": old.part for new, old in zip(moved, sheets, strict=True)}
        return {
            links_part(""): _links_xml([_Link("book", "officeDocument", _USUAL_WORKBOOK)]),
            links_part(_USUAL_WORKBOOK): _links_xml(moved),
            **{new: stored for new, old in names.items() if (stored := stored_name(self._archive, old))},
        }

    def _links_of(self, part: str) -> list[_Link]:
        return [
            _Link(link["Id"], basename(link.get("Type", "")), _resolved(link["Target"], dirname(part)))
            for link in elements(self._archive, links_part(part), "Relationship")
        ]

    def _only(self, part: str, kind: str, usual: str) -> str:
        names = (*self.linked(part, kind), usual)
        return next((name for name in names if stored_name(self._archive, name)), "")


def links_part(part: str) -> str:
    return join(dirname(part), "_rels", f"{basename(part)}.rels")


def _links_xml(links: list[_Link]) -> bytes:
    types = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    root = Element("Relationships", xmlns="http://schemas.openxmlformats.org/package/2006/relationships")
    for link in links:
        SubElement(root, "Relationship", Id=link.id, Type=f"{types}/{link.kind}", Target=link.part)
    return tostring(root)


def _resolved(target: str, folder: str) -> str:
    target = target.replace("\\", "/")
    is_from_root = target.startswith(f"{folder}/")  # some programs leave out the leading slash
    return normpath(join("/" if is_from_root else f"/{folder}", target)).lstrip("/")
