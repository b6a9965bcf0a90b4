"""Appends columns to one sheet of an .xlsx file, and copies all the rest as it is.

A library that loads and saves the workbook would drop its charts and every formula's result. Without those results
the file could not be imported again.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import chain, count
from pathlib import Path
from posixpath import basename
from shutil import copyfileobj
from typing import Any, BinaryIO
from xml.dom.minidom import Document, Element, Text, parseString
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile, is_zipfile

from xlsxwriter.utility import xl_col_to_name  # type: ignore[import-untyped]

from worktray.files.exporting.cells import EXCEL_CELL_LENGTH, TIME_FORMAT, is_excel_number
from worktray.files.formats.sheets import Sheet
from worktray.files.formats.xlsx import YES, column_number, corners
from worktray.files.formats.xlsx_package import Package, links_part
from worktray.files.formats.xml_parts import stored_name
from worktray.files.result_columns import ERROR, HEADERS
from worktray.files.results.placement import Placement

_ROWS = re.compile(r"<(\w+:|)sheetData\b[^>]*>")
_ROW = re.compile(r"<(?:\w+:)?row\b([^>]*?)(?:/>|>(.*?)</(?:\w+:)?row>)", re.DOTALL)
_CELL = re.compile(r"<(?:\w+:)?c\b([^>]*?)(?:/>|>.*?</(?:\w+:)?c>)", re.DOTALL)
_PLACE = re.compile(r"""\sr=["']([A-Za-z]*)(\d+)""")
_STYLE = re.compile(r"""\ss=["']\d+["']""")
_SPANS = re.compile(r"""\sspans=["'][^"']*["']""")
_NOT_FOR_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_CALCULATION_ORDER = re.compile(rb"<[^<>]*calcChain[^<>]*/>")
_ESCAPED = re.compile(r"_x([0-9A-Fa-f]{4})_")
_NAMED_RANGE = re.compile(r"!\$([A-Z]+)(?:\$(\d+))?:\$([A-Z]+)")
_FILTER_NAME, _PRINT_AREA = "_xlnm._FilterDatabase", "_xlnm.Print_Area"
_COLUMN_NAME_LENGTH = 255
_WIDTHS = dict.fromkeys(HEADERS, 20) | {ERROR: 40}


def is_xlsx(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return bool(Package(archive).workbook)


def append_columns(path: Path, file: BinaryIO, sheet: Sheet, placement: Placement) -> None:
    with ZipFile(path) as source, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=3) as target:
        package = Package(source)
        part = stored_name(source, package.sheets[sheet.name])
        linked = package.linked(package.sheets[sheet.name], "table")
        parts = {
            name: parseString(source.read(stored))
            for name in (package.workbook, package.styles, *linked)
            if (stored := stored_name(source, name))
        }
        workbook = _root(parts[package.workbook])
        columns = _Columns(workbook, sheet.first_column, placement)
        if package.styles:
            columns.add_time_style(_root(parts[package.styles]))
        columns.widen_table([_root(parts[name]) for name in linked if name in parts])
        columns.widen_names(workbook, list(package.sheets).index(sheet.name))
        changed = {stored_name(source, name): document.toxml("utf-8") for name, document in parts.items()}
        # Drop calcChain, Excel's cache of formula cells, which must not name a replaced cell. Excel rebuilds it.
        for name in filter(
            None, (stored_name(source, links_part(package.workbook)), stored_name(source, "[Content_Types].xml"))
        ):
            changed[name] = _CALCULATION_ORDER.sub(b"", source.read(name))
        for name in dict.fromkeys(source.namelist()):
            if basename(name) == "calcChain.xml":
                continue
            with target.open(name, "w") as copy:
                if name == part:
                    copy.write("".join(columns.append_to(source.read(name).decode())).encode())
                elif name in changed:
                    copy.write(changed[name])
                else:
                    with source.open(name) as content:
                        copyfileobj(content, copy)


class _Columns:
    """The columns of results. Those from `first` to `last` are new. Rows and columns count from 1."""

    def __init__(self, workbook: Element, left: int, placement: Placement) -> None:
        self._header, self._headers, self._placement = placement.header_row, placement.new_headers, placement
        self._left, self._first, self._last = left, left + placement.start, left + placement.end - 1
        self._letters: dict[int, str] = {left + at: xl_col_to_name(left + at - 1) for at in placement.positions}
        is_1904 = any(each.getAttribute("date1904") in YES for each in _children(workbook, "workbookPr"))
        self._day_zero = datetime.fromisoformat("1904-01-01" if is_1904 else "1899-12-30")
        self._time_style = self._prefix = ""

    def add_time_style(self, styles: Element) -> None:
        formats = _child(styles, "numFmts", before=next(iter(_children(styles)), None))
        number = max([163, *(int(each.getAttribute("numFmtId")) for each in _children(formats))]) + 1
        _append(formats, "numFmt", numFmtId=number, formatCode=TIME_FORMAT)
        cell_styles = _child(styles, "cellXfs")
        if not _children(cell_styles):
            _append(cell_styles, "xf")
        self._time_style = f' s="{len(_children(cell_styles))}"'
        style = _append(cell_styles, "xf", numFmtId=number, fontId=0, fillId=0, borderId=0, applyNumberFormat=1)
        _append(style, "alignment", horizontal="left")

    def widen_table(self, tables: list[Element]) -> None:
        """Extends an Excel table over the new columns, so that sorting and filtering move them with their rows."""
        table = next(filter(self._is_the_table, tables), None)
        if table is None or table.getAttribute("headerRowCount") in ("0", "false") or not self._may_grow(table, tables):
            return
        listed = _child(table, "tableColumns")
        self._headers = list(_as_column_names(self._headers, taken=list(map(_column_name, _children(listed)))))
        first_id = max(int(each.getAttribute("id")) for each in _children(listed)) + 1
        for number, name in enumerate(self._headers, first_id):
            _append(listed, "tableColumn", id=number, name=_escaped(name))
        _extend(table, self._last)
        self._widen_filter(table)

    def _may_grow(self, table: Element, tables: list[Element]) -> bool:
        """Not if a query or an XML map defines its columns, or if it would overlap another table."""
        top, _, bottom, right = _corners(table)
        is_plain = table.getAttribute("tableType") in ("", "worksheet") and right < self._first
        return is_plain and not any(
            right < other_left <= self._last and other_top <= bottom and top <= other_bottom
            for other_top, other_left, other_bottom, _ in map(_corners, tables)
        )

    def _widen_filter(self, parent: Element) -> None:
        for holder in parent, *_children(parent, "autoFilter"):
            for each in *_children(holder, "autoFilter"), *_children(holder, "sortState"):
                _extend(each, self._last)

    def widen_names(self, workbook: Element, sheet_index: int) -> None:
        """Extends the sheet's print area, and the hidden name in which Excel repeats the filter's range."""

        def widened(name: str, found: re.Match[str]) -> str:
            left, top, right = column_number(found[1]), int(found[2] or 0), column_number(found[3])
            if self._adjoins(left, right) and right < self._last and (name == _PRINT_AREA or top == self._header):
                return found[0].removesuffix(found[3]) + self._letters[self._last]
            return found[0]

        for each in (each for names in _children(workbook, "definedNames") for each in _children(names)):
            name, text = each.getAttribute("name"), each.firstChild
            is_ours = name in (_FILTER_NAME, _PRINT_AREA) and each.getAttribute("localSheetId") == str(sheet_index)
            if is_ours and isinstance(text, Text):
                text.data = _NAMED_RANGE.sub(partial(widened, name), text.data)

    def _is_the_table(self, element: Element) -> bool:
        if not element.getAttribute("ref"):
            return False
        top, left, _, right = _corners(element)
        return top == self._header and self._adjoins(left, right)

    def _adjoins(self, left: int, right: int) -> bool:
        return bool(self._headers) and left < self._first <= right + 1

    def append_to(self, xml: str) -> Iterator[str]:
        opening = next(_ROWS.finditer(xml))
        self._prefix, start, end = opening[1], opening.end(), xml.rindex(f"</{opening[1]}sheetData>")
        head, _, tail = self._frame(f"{xml[:start]}<!--rows-->{xml[end:]}").partition("<!--rows-->")
        yield head
        number = 0
        for row in _ROW.finditer(xml, start, end):
            attributes, cells = row[1], row[2] or ""
            number = int(place[2]) if (place := _PLACE.search(attributes)) else number + 1
            if number < self._header:
                yield row[0]
            else:
                yield f"<{self._prefix}row{_SPANS.sub('', attributes)}>{self._cells(number, cells)}</{self._prefix}row>"
        yield tail

    def _frame(self, xml: str) -> str:
        """The sheet's XML without its rows, with its dimension, filter and widths extended to the new columns."""
        document = parseString(xml)
        sheet = _root(document)
        for extent in _children(sheet, "dimension"):
            _extend(extent, self._last)
        if any(map(self._is_the_table, _children(sheet, "autoFilter"))):
            self._widen_filter(sheet)
        if self._headers:
            self._set_widths(sheet)
        return document.toxml("utf-8").decode()

    def _set_widths(self, sheet: Element) -> None:
        widths = _child(sheet, "cols", before=_child(sheet, "sheetData"))
        for each in _children(widths):
            start, end = int(each.getAttribute("min")), int(each.getAttribute("max"))
            for low, high in (start, min(end, self._first - 1)), (max(start, self._last + 1), end):
                if low <= high:
                    _append(widths, "col", **dict(each.attributes.items()) | {"min": low, "max": high})
            widths.removeChild(each)
        for column, header in enumerate(self._headers, self._first):
            _append(widths, "col", min=column, max=column, width=_WIDTHS.get(header, 26), customWidth=1)
        for each in sorted(_children(widths), key=lambda each: int(each.getAttribute("min"))):
            widths.appendChild(each)

    def _cells(self, number: int, cells: str) -> str:
        """The row's XML with its results. They replace those of an earlier export, and all other cells stay."""
        is_header = number == self._header
        placed = enumerate(self._headers, self._placement.start) if is_header else self._placement.cells(number).items()
        if not (values := {self._left + position: value for position, value in placed}):
            return cells
        last = _PLACE.search(cells, max(cells.rfind(f"<{self._prefix}c "), 0))
        written, style = {0: cells}, ""
        if is_header or not last or column_number(last[1]) >= min(values):
            written, column = {}, 0
            for cell in _CELL.finditer(cells):
                column = column_number(place[1]) if (place := _PLACE.search(cell[1])) else column + 1
                written[column] = cell[0]
                if is_header and column < self._first:
                    style = found[0] if (found := _STYLE.search(cell[1])) else ""
        for column, value in values.items():
            if value is not None or column in written:
                written[column] = self._cell(f'r="{self._letters[column]}{number}"{style}', value)
        return "".join(map(written.__getitem__, sorted(written)))

    def _cell(self, attributes: str, value: Any) -> str:
        x = self._prefix
        if value is None:
            return f"<{x}c {attributes}/>"
        if isinstance(value, datetime) and self._time_style:
            attributes, value = attributes + self._time_style, (value - self._day_zero) / timedelta(days=1)
        elif isinstance(value, bool):
            attributes, value = f'{attributes} t="b"', int(value)
        elif not is_excel_number(value):
            text = escape(_escaped(str(value)[: EXCEL_CELL_LENGTH // 2]))
            return f'<{x}c {attributes} t="inlineStr"><{x}is><{x}t xml:space="preserve">{text}</{x}t></{x}is></{x}c>'
        return f"<{x}c {attributes}><{x}v>{value}</{x}v></{x}c>"


def _escaped(text: str) -> str:
    """Text as a workbook stores it: `_x0007_` stands for a character that XML cannot hold."""
    return _NOT_FOR_XML.sub(lambda mark: f"_x{ord(mark[0]):04X}_", text)


def _column_name(column: Element) -> str:
    return _ESCAPED.sub(lambda mark: chr(int(mark[1], 16)), column.getAttribute("name"))


def _as_column_names(headers: list[str], taken: list[str]) -> Iterator[str]:
    """Excel calls a table damaged if a column's name is empty, too long, or another's in any letter case."""
    used = set(map(str.casefold, taken))
    for header in headers:
        suffixes = chain([""], (f" ({number})" for number in count(2)))
        names = (_cut(header, _COLUMN_NAME_LENGTH - len(suffix)) + suffix for suffix in suffixes)
        name = next(name for name in names if name.casefold() not in used)
        used.add(name.casefold())
        yield name


def _cut(text: str, length: int) -> str:
    """Excel counts in UTF-16, where an emoji takes two places."""
    return text.encode("utf-16-le")[: 2 * length].decode("utf-16-le", "ignore").rstrip()


def _root(document: Document) -> Element:
    return _children(document)[0]


def _children(parent: Document | Element, tag: str | None = None) -> list[Element]:
    return [node for node in parent.childNodes if isinstance(node, Element) and tag in (None, node.localName)]


def _child(parent: Element, tag: str, before: Element | None = None) -> Element:
    """The child with this tag, which is made if it is missing."""
    if not _children(parent, tag):
        parent.insertBefore(_append(parent, tag), before)
    return _children(parent, tag)[0]


def _append(parent: Element, tag: str, **attributes: object) -> Element:
    assert parent.ownerDocument
    child = parent.ownerDocument.createElementNS(
        parent.namespaceURI, f"{parent.prefix}:{tag}" if parent.prefix else tag
    )
    for name, value in attributes.items():
        child.setAttribute(name, str(value))
    parent.appendChild(child)
    if parent.hasAttribute("count"):
        parent.setAttribute("count", str(len(_children(parent))))
    return child


def _corners(element: Element) -> tuple[int, int, int, int]:
    return corners(element.getAttribute("ref"))


def _extend(element: Element, column: int) -> None:
    """Moves the right edge of the element's range out to this column."""
    top, left, bottom, right = _corners(element)
    element.setAttribute("ref", f"{xl_col_to_name(left - 1)}{top}:{xl_col_to_name(max(right, column) - 1)}{bottom}")
