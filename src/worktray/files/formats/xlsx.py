"""The layout of the sheets in an .xlsx file, which the library that loads their values does not expose."""

from array import array
from collections import defaultdict
from functools import lru_cache, partial
from string import digits
from zipfile import ZipFile

from worktray.files.formats.sheets import Layout, zero_pattern
from worktray.files.formats.xlsx_package import Package
from worktray.files.formats.xml_parts import Attributes, Part, elements

YES = ("1", "true")


def address(text: str) -> tuple[int, int]:
    """The row and column of an address such as `B7`."""
    letters = text.rstrip(digits)
    return int(text[len(letters) :]), column_number(letters)


def corners(cells: str) -> tuple[int, int, int, int]:
    """The top, left, bottom and right of a range such as `B7:D9`."""
    first, _, last = cells.replace("$", "").partition(":")
    return *address(first), *address(last or first)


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
        for part in self.package.linked(self.package.sheets[name], "table"):
            for table in elements(self._archive, part, "table"):
                if table.get("totalsRowCount", "0") != "0":
                    _, left, bottom, right = corners(table["ref"])
                    sheet.layout.totals[bottom] += range(left, right + 1)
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
            self.layout.note_origin(row, self._is_formula)
            if pattern := self._book.zero_patterns.get(self._cell.get("s", "0")):
                self.layout.padded[row][column] = pattern

    def _merge(self, attributes: Attributes) -> None:
        top, left, bottom, right = corners(attributes["ref"])
        self.layout.merged[top].append((left, right, bottom))
