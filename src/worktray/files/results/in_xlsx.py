"""Appends columns to one sheet of an .xlsx file, and copies all the rest as it is.

A library that loads and saves the workbook would drop its charts and every formula's result. Without those results
the file could not be imported again.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import chain, count, repeat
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
from worktray.files.results.outcomes import Outcomes
from worktray.files.tables.header import Header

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
_WIDTHS = (20, 40, 20)


def is_xlsx(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return bool(Package(archive).workbook)


def append_columns(path: Path, file: BinaryIO, sheet: Sheet, header: Header, width: int, outcomes: Outcomes) -> None:
    """The outcomes go to the right of the table, which is `width` cells wide."""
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
        columns = _Columns(workbook, header, sheet.first_column + width, outcomes)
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
    """The appended columns, from `first` to `last`. Rows and columns count from 1."""

    def __init__(self, workbook: Element, header: Header, first: int, outcomes: Outcomes) -> None:
        self._header, self._outcomes, self._has_old_results = header.number, outcomes, bool(header.results_at)
        self._first = first
        self._set_headers(outcomes.headers)
        is_1904 = any(each.getAttribute("date1904") in YES for each in _children(workbook, "workbookPr"))
        self._day_zero = datetime.fromisoformat("1904-01-01" if is_1904 else "1899-12-30")
        self._time_style = self._prefix = ""

    def _set_headers(self, headers: list[str]) -> None:
        self._headers, self._last = headers, self._first + len(headers) - 1
        self._letters: list[str] = [xl_col_to_name(column - 1) for column in range(self._first, self._last + 1)]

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
        """Extends an Excel table over the new columns, so that sorting and filtering move them with their rows.

        A table never shrinks, because its filter, its sort order or a formula may refer to a column of old results.
        """
        table = next(filter(self._is_the_table, tables), None)
        if table is None or table.getAttribute("headerRowCount") in ("0", "false"):
            return
        listed, own_width = _child(table, "tableColumns"), self._first - _corners(table)[1]
        names, old = list(map(_column_name, _children(listed))), _children(listed)[own_width:]
        headers = [*self._headers, *names[own_width + len(self._headers) :]]
        headers = list(_as_column_names(headers, taken=names[:own_width]))
        may_grow = self._may_grow(table, tables)
        if may_grow or old:
            self._set_headers(headers)
        for column, name in zip(old, headers, strict=False):
            column.setAttribute("name", _escaped(name))
        if may_grow:
            first_id = max(int(each.getAttribute("id")) for each in _children(listed)) + 1
            for number, name in enumerate(headers[len(old) :], first_id):
                _append(listed, "tableColumn", id=number, name=_escaped(name))
            _extend(table, self._last)
            self._widen_filter(table)

    def _may_grow(self, table: Element, tables: list[Element]) -> bool:
        """Not if a query or an XML map defines its columns, or if it would overlap another table."""
        top, _, bottom, right = _corners(table)
        return table.getAttribute("tableType") in ("", "worksheet") and not any(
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
                return found[0].removesuffix(found[3]) + self._letters[-1]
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
        return left < self._first <= right + 1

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
        widths = _child(sheet, "cols", before=_child(sheet, "sheetData"))
        for each in _children(widths):
            start, end = int(each.getAttribute("min")), int(each.getAttribute("max"))
            for low, high in (start, min(end, self._first - 1)), (max(start, self._last + 1), end):
                if low <= high:
                    _append(widths, "col", **dict(each.attributes.items()) | {"min": low, "max": high})
            widths.removeChild(each)
        for column, width in zip(range(self._first, self._last + 1), chain(_WIDTHS, repeat(26)), strict=False):
            _append(widths, "col", min=column, max=column, width=width, customWidth=1)
        for each in sorted(_children(widths), key=lambda each: int(each.getAttribute("min"))):
            widths.appendChild(each)
        return document.toxml("utf-8").decode()

    def _cells(self, number: int, cells: str) -> str:
        is_header = number == self._header
        values = self._headers if is_header else self._outcomes.cells(number)
        if not values and not self._has_old_results:
            return cells
        last = _PLACE.search(cells, max(cells.rfind(f"<{self._prefix}c "), 0))
        style = ""
        if is_header or not last or column_number(last[1]) >= self._first:
            kept, column = [], 0
            for cell in _CELL.finditer(cells):
                column = column_number(place[1]) if (place := _PLACE.search(cell[1])) else column + 1
                if column < self._first:
                    kept.append(cell[0])
                    style = found[0] if is_header and (found := _STYLE.search(cell[1])) else ""
            cells = "".join(kept)
        pairs = zip(self._letters, values, strict=False)
        return cells + "".join(self._cell(f'r="{letters}{number}"{style}', v) for letters, v in pairs if v is not None)

    def _cell(self, attributes: str, value: Any) -> str:
        x = self._prefix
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
        names = (_cut(header or "Result", _COLUMN_NAME_LENGTH - len(suffix)) + suffix for suffix in suffixes)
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
