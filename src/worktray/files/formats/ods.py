"""The layout of the sheets in an .ods file, which the library that loads their values does not expose."""

import re
from zipfile import ZipFile

from worktray.files.formats.sheets import Layout
from worktray.files.formats.xml_parts import Attributes, Part

_LEADING_ZERO = re.compile(r"0[0-9][-0-9 /]*")


def ods_layouts(archive: ZipFile) -> dict[str, Layout]:
    content = _Content()
    content.read(archive, "content.xml")
    return content.layouts


class _Content(Part):
    """Rows and cells can have a repeat count. The empty rest of a sheet is stored that way too."""

    def __init__(self) -> None:
        super().__init__()
        self.layouts: dict[str, Layout] = {}
        self._layout = Layout("")
        self._row = self._column = self._began = 0
        self._row_repeats = self._cell_repeats = 1
        self._is_hidden = False
        self._cell: Attributes = {}
        self._text: list[str] = []
        self.parser.CharacterDataHandler = self._text.append
        self.starts |= {"table": self._start_sheet, "table-row": self._start_row, "s": self._add_spaces}
        self.starts |= dict.fromkeys(("table-cell", "covered-table-cell"), self._start_cell)
        self.ends |= dict.fromkeys(("table-cell", "covered-table-cell"), self._end_cell)
        self.ends["table"] = lambda: self._layout.check()

    def _start_sheet(self, attributes: Attributes) -> None:
        # The library loads every sheet of such a file at once, so their sizes add up.
        self._layout, self._row = Layout(attributes.get("table:name", ""), self._layout.added_bytes), 0
        self.layouts[self._layout.name] = self._layout

    def _start_row(self, attributes: Attributes) -> None:
        self._row_repeats = _count(attributes, "table:number-rows-repeated")
        self._row, self._column = self._row + self._row_repeats, 0
        self._is_hidden = attributes.get("table:visibility", "visible") != "visible"

    def _start_cell(self, attributes: Attributes) -> None:
        self._cell, self._cell_repeats = attributes, _count(attributes, "table:number-columns-repeated")
        self._column += self._cell_repeats
        self._began = self.parser.CurrentByteIndex
        self._text.clear()

    def _add_spaces(self, attributes: Attributes) -> None:
        self._began -= _count(attributes, "text:c")

    def _end_cell(self) -> None:
        cell, layout, row, column = self._cell, self._layout, self._row, self._column
        if not any("value" in key or "formula" in key for key in cell):
            return
        layout.fill(row, column, self.parser.CurrentByteIndex - self._began, self._row_repeats, self._cell_repeats)
        layout.note_origin(row, "table:formula" in cell)
        rows = range(row - self._row_repeats + 1, row + 1)
        if self._is_hidden and row not in layout.hidden:
            layout.hidden.update(rows)
        tall, wide = _count(cell, "table:number-rows-spanned"), _count(cell, "table:number-columns-spanned")
        if tall * wide > 1:
            layout.merged[row].append((column, column + wide - 1, row + tall - 1))
        # The file holds each cell's text as it is shown.
        if "office:value" in cell and _LEADING_ZERO.fullmatch(text := "".join(self._text)):
            layout.check()
            patterns = dict.fromkeys(range(column - self._cell_repeats + 1, column + 1), re.sub(r"\d", "\0", text))
            for each in rows:
                layout.padded[each] |= patterns


def _count(attributes: Attributes, name: str) -> int:
    return abs(int(attributes.get(name, 1)))
