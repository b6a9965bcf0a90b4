"""The layout of the sheets in an .xlsx file, which the library that loads their values does not expose."""

from array import array
from collections import defaultdict
from functools import lru_cache, partial
from posixpath import basename, dirname, join, normpath
from string import digits
from zipfile import ZipFile

from worktray.files.formats.sheets import Layout, zero_pattern
from worktray.files.formats.xml_parts import Attributes, Part, elements, stored_name

YES = ("1", "true")
USUAL_WORKBOOK, USUAL_STYLES, USUAL_TEXTS = "xl/workbook.xml", "xl/styles.xml", "xl/sharedStrings.xml"


class Package:
    """Where the parts of an .xlsx file are. Its relationships say so, and most programs use the usual names."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self.workbook = self._only("", "officeDocument", USUAL_WORKBOOK)
        self.styles = self._only(self.workbook, "styles", USUAL_STYLES)
        self.texts = self._only(self.workbook, "sharedStrings", USUAL_TEXTS)
        self.worksheets = self.linked(self.workbook, "worksheet")
        self.sheets = {
            sheet["name"]: self.worksheets.get(sheet.get("id", ""), "")
            for sheet in elements(archive, self.workbook, "sheet")
        }
        """Each sheet's part by the sheet's name, in the workbook's order. It is empty for a sheet with no cells."""

    def linked(self, part: str, kind: str) -> dict[str, str]:
        """The parts of this kind that a part links to, by the link's id."""
        return {
            link["Id"]: _resolved(link["Target"], dirname(part))
            for link in elements(self._archive, links_part(part), "Relationship")
            if link.get("Type", "").endswith(f"/{kind}")
        }

    def _only(self, part: str, kind: str, usual: str) -> str:
        names = (*self.linked(part, kind).values(), usual)
        return next((name for name in names if stored_name(self._archive, name)), "")


def links_part(part: str) -> str:
    return join(dirname(part), "_rels", f"{basename(part)}.rels")


def _resolved(target: str, folder: str) -> str:
    target = target.replace("\\", "/")
    is_from_root = target.startswith(f"{folder}/")  # some programs leave out the leading slash
    return normpath(join("/" if is_from_root else f"/{folder}", target)).lstrip("/")


def address(text: str) -> tuple[int, int]:
    """The row and column of an address such as `B7`."""
    letters = text.rstrip(digits)
    return int(text[len(letters) :]), column_number(letters)


@lru_cache(maxsize=20_000)
def column_number(letters: str) -> int:
    return sum((int(letter, 36) - 9) * 26**power for power, letter in enumerate(letters[:-9:-1]))


class XlsxLayouts:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self.package = package = Package(archive)
        self.asks_to_calculate = any(
            each.get("fullCalcOnLoad") in YES for each in elements(archive, package.workbook, "calcPr")
        )
        styles = partial(elements, archive, package.styles)
        codes = {each["numFmtId"]: each["formatCode"] for each in styles("numFmt", "numFmts")}
        formats = (codes.get(style.get("numFmtId", ""), "") for style in styles("xf", "cellXfs"))
        self.zero_patterns = {str(index): found for index, found in enumerate(map(zero_pattern, formats)) if found}
        """The `zero_pattern` of each cell style that has one, by the style's number."""
        self.text_sizes = array("L")
        if package.texts:
            part, began = Part(), list[int]()
            part.starts["si"] = lambda _: began.append(part.parser.CurrentByteIndex)
            part.ends["si"] = lambda: self.text_sizes.append(part.parser.CurrentByteIndex - began.pop())
            part.read(archive, package.texts)

    def __getitem__(self, name: str) -> Layout:
        sheet = _SheetPart(Layout(name), self)
        sheet.read(self._archive, self.package.sheets[name])
        sheet.layout.check()
        # Programs that cannot calculate write 0 as each formula's result, and ask Excel to calculate on opening.
        for column, rows in sheet.zero_results.items() if self.asks_to_calculate else ():
            if column not in sheet.calculated_columns:
                sheet.layout.uncalculated |= dict.fromkeys(rows, column)
        return sheet.layout


class _SheetPart(Part):
    def __init__(self, layout: Layout, book: XlsxLayouts) -> None:
        super().__init__()
        self.layout, self._book = layout, book
        self.zero_results: dict[int, list[int]] = defaultdict(list)
        self.calculated_columns: set[int] = set()
        self._row = self._column = 0
        self._cell: Attributes = {}
        self._is_formula = False
        self._content: list[str] = []
        self.parser.CharacterDataHandler = self._content.append
        self.starts |= {"row": self._start_row, "c": self._start_cell, "mergeCell": self._merge}
        self.ends |= {"f": self._end_formula, "c": self._end_cell}

    def _start_row(self, attributes: Attributes) -> None:
        self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        if attributes.get("hidden") in YES:
            self.layout.hidden.add(self._row)

    def _start_cell(self, attributes: Attributes) -> None:
        self._row, self._column = address(attributes["r"]) if "r" in attributes else (self._row, self._column + 1)
        self._cell, self._is_formula = attributes, False
        self._content.clear()

    def _end_formula(self) -> None:
        self._is_formula = True
        self._content.clear()

    def _end_cell(self) -> None:
        content, kind, row, column = "".join(self._content).strip(), self._cell.get("t"), self._row, self._column
        if self._is_formula:
            if not content and kind != "str":
                self.layout.uncalculated[row] = column
            elif content == "0":
                self.zero_results[column].append(row)
            else:
                self.calculated_columns.add(column)
        if content or kind:
            self.layout.fill(row, column, self._book.text_sizes[int(content)] if kind == "s" and content else 0)
            if pattern := self._book.zero_patterns.get(self._cell.get("s", "0")):
                self.layout.padded[row][column] = pattern

    def _merge(self, attributes: Attributes) -> None:
        first, _, last = attributes["ref"].replace("$", "").partition(":")
        (top, left), (bottom, right) = address(first), address(last or first)
        self.layout.merged[top].append((left, right, bottom))
