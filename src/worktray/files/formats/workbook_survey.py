"""Measures a zipped workbook before it is loaded.

The reader holds a sheet as a full rectangle, with a copy of the text in each cell, so a file of a few
kilobytes can ask for gigabytes. It also reads a formula that was never calculated as an empty cell.
"""

from array import array
from collections.abc import Callable
from pathlib import Path
from string import digits
from xml.parsers import expat
from zipfile import ZipFile, is_zipfile

from worktray.files.bad_rows import bad_row
from worktray.files.sizes import check_row_count, check_unpacked_size
from worktray.model.errors import InvalidInput, shown

Attributes = dict[str, str]
SheetCheck = Callable[[str], None]

_CELL_BYTES = 32
_SMALL_AREA = 4_000_000


def survey_workbook(path: Path) -> SheetCheck:
    """Checks all that is loaded with the workbook, and returns the check for a sheet that is loaded later."""
    if is_zipfile(path):
        with ZipFile(path) as archive:
            check_unpacked_size(sum(part.file_size for part in archive.infolist()))
            if archive.testzip():  # a part that is larger than it says fails its checksum
                raise ValueError("a checksum is wrong")
            if "content.xml" not in archive.namelist():
                return _XlsxBook(path, archive).check_sheet
            _OdsSheets().read(archive, "content.xml")
    return lambda name: None


class _Part:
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
        by_folded = {part.replace("\\", "/").lower(): part for part in archive.namelist()}
        with archive.open(by_folded[name.lower()]) as file:
            self.parser.ParseFile(file)


class _Extent:
    """How far a sheet's filled cells reach, and what the reader would add to the size of the file."""

    def __init__(self, sheet: str, earlier_bytes: int = 0) -> None:
        self.sheet = sheet
        self._rows = self._columns = self._filled_rows = self._filled = self._written = 0
        self._copied_bytes = earlier_bytes

    @property
    def added_bytes(self) -> int:
        return (self._rows * self._columns - self._written) * _CELL_BYTES + self._copied_bytes

    def fill(self, row: int, column: int, text_bytes: int, rows: int = 1, columns: int = 1) -> None:
        """One cell of the file, which stands for a block of `rows` and `columns` that ends at this place."""
        if row > self._rows:
            self._rows = row
            self._filled_rows += rows
            # Checked row by row, since reading to the end of a sheet that is far too large would take minutes.
            check_row_count(self._filled_rows - 1)
            check_unpacked_size(self._copied_bytes)
        if column > self._columns:
            self._columns = column
        self._written += 1
        self._filled += rows * columns
        self._copied_bytes += rows * columns * text_bytes

    def check(self) -> None:
        if self._rows * self._columns > max(_SMALL_AREA, 100 * self._filled):
            raise InvalidInput(
                f"Sheet {shown(self.sheet)} reaches to row {self._rows:,} and column {self._columns:,}, but "
                "is nearly all empty. Delete the stray cells far from the table."
            )
        check_unpacked_size(self.added_bytes)


class _XlsxBook:
    def __init__(self, path: Path, archive: ZipFile) -> None:
        self._path = path
        sheets = _elements(archive, "xl/workbook.xml", "sheet")
        links = _elements(archive, "xl/_rels/workbook.xml.rels", "Relationship")
        parts = {link["Id"]: "xl/" + link["Target"].lstrip("/").removeprefix("xl/") for link in links}
        self._parts = {sheet["name"]: parts.get(sheet.get("id", ""), "") for sheet in sheets}
        self._text_sizes = array("L")
        if "xl/sharedstrings.xml" in map(str.lower, archive.namelist()):
            self._measure_shared_texts(archive)

    def _measure_shared_texts(self, archive: ZipFile) -> None:
        part, began = _Part(), list[int]()
        part.starts["si"] = lambda _: began.append(part.parser.CurrentByteIndex)
        part.ends["si"] = lambda: self._text_sizes.append(part.parser.CurrentByteIndex - began.pop())
        part.read(archive, "xl/sharedStrings.xml")

    def check_sheet(self, name: str) -> None:
        sheet = _XlsxSheet(name, self._text_sizes)
        with ZipFile(self._path) as archive:
            sheet.read(archive, self._parts[name])
        sheet.extent.check()


def _elements(archive: ZipFile, name: str, tag: str) -> list[Attributes]:
    part, found = _Part(), list[Attributes]()
    part.starts[tag] = lambda given: found.append({key.rpartition(":")[2]: given[key] for key in given})
    part.read(archive, name)
    return found


class _XlsxSheet(_Part):
    def __init__(self, name: str, text_sizes: "array[int]") -> None:
        super().__init__()
        self.extent = _Extent(name)
        self._text_sizes = text_sizes
        self._row = self._column = 0
        self._columns_by_letters: dict[str, int] = {}
        self._type: str | None = None
        self._is_formula = False
        self._content: list[str] = []
        self.parser.CharacterDataHandler = self._content.append
        self.starts |= {"row": self._start_row, "c": self._start_cell}
        self.ends |= {"f": self._end_formula, "c": self._end_cell}

    def _start_row(self, attributes: Attributes) -> None:
        self._row, self._column = int(attributes.get("r", self._row + 1)), 0

    def _start_cell(self, attributes: Attributes) -> None:
        self._column += 1
        if place := attributes.get("r"):
            letters = place.rstrip(digits)
            self._row = int(place[len(letters) :])
            self._column = self._columns_by_letters.get(letters) or self._learn(letters)
        self._type, self._is_formula = attributes.get("t"), False
        self._content.clear()

    def _learn(self, letters: str) -> int:
        column = sum((int(letter, 36) - 9) * 26**power for power, letter in enumerate(letters[:-9:-1]))
        self._columns_by_letters[letters] = column
        return column

    def _end_formula(self) -> None:
        self._is_formula = True
        self._content.clear()

    def _end_cell(self) -> None:
        content, extent = "".join(self._content), self.extent
        if self._is_formula and self._type != "str" and not content.strip():
            raise bad_row(
                self._row,
                f"column {self._column} of sheet {shown(extent.sheet)} holds a formula that was never "
                "calculated. Open the workbook in a spreadsheet program and save it.",
            )
        if content or self._type:
            is_shared = self._type == "s" and content.strip()
            extent.fill(self._row, self._column, self._text_sizes[int(content)] if is_shared else 0)


class _OdsSheets(_Part):
    """A row or a cell can say that it repeats, which is how an empty rest of the sheet is written too."""

    def __init__(self) -> None:
        super().__init__()
        self._extent = _Extent("")
        self._row = self._column = self._began = 0
        self._row_repeats = self._cell_repeats = 1
        self._is_filled = False
        self.starts |= {"table": self._start_sheet, "table-row": self._start_row, "s": self._add_spaces}
        self.starts |= dict.fromkeys(("table-cell", "covered-table-cell"), self._start_cell)
        self.ends |= dict.fromkeys(("table-cell", "covered-table-cell"), self._end_cell)
        self.ends["table"] = lambda: self._extent.check()

    def _start_sheet(self, attributes: Attributes) -> None:
        # The reader loads every sheet of such a file at once.
        self._extent, self._row = _Extent(attributes.get("table:name", ""), self._extent.added_bytes), 0

    def _start_row(self, attributes: Attributes) -> None:
        self._row_repeats = abs(int(attributes.get("table:number-rows-repeated", 1)))
        self._row, self._column = self._row + self._row_repeats, 0

    def _start_cell(self, attributes: Attributes) -> None:
        self._cell_repeats = abs(int(attributes.get("table:number-columns-repeated", 1)))
        self._column += self._cell_repeats
        self._is_filled = any("value" in key or "formula" in key for key in attributes)
        self._began = self.parser.CurrentByteIndex

    def _add_spaces(self, attributes: Attributes) -> None:
        self._began -= abs(int(attributes.get("text:c", 1)))

    def _end_cell(self) -> None:
        if self._is_filled:
            text_bytes = self.parser.CurrentByteIndex - self._began
            self._extent.fill(self._row, self._column, text_bytes, self._row_repeats, self._cell_repeats)
