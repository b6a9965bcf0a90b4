"""Appends columns to one sheet of an .xlsx file, and copies all the rest as it is.

A library that loads and saves the workbook would drop its charts and every formula's result. Without those results
the file could not be imported again.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import chain, repeat
from pathlib import Path
from posixpath import basename, dirname
from shutil import copyfileobj
from typing import Any, BinaryIO
from xml.dom.minidom import Document, Element, parseString
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile, is_zipfile

from xlsxwriter.utility import xl_col_to_name  # type: ignore[import-untyped]

from worktray.files.exporting.cells import EXCEL_CELL_LENGTH, TIME_FORMAT, is_excel_number
from worktray.files.formats.sheets import Sheet
from worktray.files.formats.xlsx import LINKS, STYLES, WORKBOOK, YES, address, column_number, sheet_parts
from worktray.files.formats.xml_parts import elements, stored_name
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
_WIDTHS = (20, 40, 20)


def is_xlsx(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return stored_name(archive, WORKBOOK) is not None


def append_columns(path: Path, file: BinaryIO, sheet: Sheet, header: Header, width: int, outcomes: Outcomes) -> None:
    """The outcomes go to the right of the table, which is `width` cells wide."""
    with ZipFile(path) as source, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=3) as target:
        part = stored_name(source, sheet_parts(source)[sheet.name]) or ""
        columns, changed = _Columns(source, header, sheet.first_column + width, outcomes), dict[str | None, bytes]()
        if styles := stored_name(source, STYLES):
            changed[styles] = columns.add_time_style(parseString(source.read(styles)))
        for link in elements(source, f"{dirname(part)}/_rels/{basename(part)}.rels", "Relationship"):
            if link["Type"].endswith("/table") and (
                name := stored_name(source, f"xl/tables/{basename(link['Target'])}")
            ):
                changed[name] = columns.widen_table(parseString(source.read(name)))
        # Drop calcChain, Excel's cache of formula cells, which must not name a replaced cell. Excel rebuilds it.
        for name in filter(None, (stored_name(source, LINKS), stored_name(source, "[Content_Types].xml"))):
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

    def __init__(self, archive: ZipFile, header: Header, first: int, outcomes: Outcomes) -> None:
        self._header, self._outcomes, self._has_old_results = header.number, outcomes, bool(header.results_at)
        self._first, self._last = first, first + len(outcomes.headers) - 1
        self._letters = [xl_col_to_name(column - 1) for column in range(self._first, self._last + 1)]
        is_1904 = any(each.get("date1904") in YES for each in elements(archive, WORKBOOK, "workbookPr"))
        self._day_zero = datetime.fromisoformat("1904-01-01" if is_1904 else "1899-12-30")
        self._time_style = self._prefix = ""

    def add_time_style(self, styles: Document) -> bytes:
        root = _root(styles)
        formats = _child(root, "numFmts", before=next(iter(_children(root)), None))
        number = max([163, *(int(each.getAttribute("numFmtId")) for each in _children(formats))]) + 1
        _append(formats, "numFmt", numFmtId=number, formatCode=TIME_FORMAT)
        cell_styles = _child(root, "cellXfs")
        if not _children(cell_styles):
            _append(cell_styles, "xf")
        self._time_style = f' s="{len(_children(cell_styles))}"'
        style = _append(cell_styles, "xf", numFmtId=number, fontId=0, fillId=0, borderId=0, applyNumberFormat=1)
        _append(style, "alignment", horizontal="left")
        return styles.toxml("utf-8")

    def widen_table(self, document: Document) -> bytes:
        """Extends an Excel table over the new columns, so that sorting and filtering move them with their rows."""
        table = _root(document)
        if self._is_the_table(table):
            listed = _child(table, "tableColumns")
            left = address(table.getAttribute("ref").partition(":")[0])[1]
            for old in _children(listed)[self._first - left :]:
                listed.removeChild(old)
            names = [each.getAttribute("name").casefold() for each in _children(listed)]
            names += map(str.casefold, self._outcomes.headers)
            # Excel calls a table damaged if two of its columns have one name.
            fit = all(names) and len(set(names)) == len(names)
            for name in self._outcomes.headers if fit else ():
                _append(
                    listed, "tableColumn", id=max(int(c.getAttribute("id")) for c in _children(listed)) + 1, name=name
                )
            listed.setAttribute("count", str(len(_children(listed))))
            for each in table, *_children(table, "autoFilter"):
                _end_at(each, self._last if fit else self._first - 1)
        return document.toxml("utf-8")

    def _is_the_table(self, element: Element) -> bool:
        first, _, last = element.getAttribute("ref").partition(":")
        return (
            bool(last) and address(first)[0] == self._header and address(first)[1] < self._first <= address(last)[1] + 1
        )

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
            _end_at(extent, max(self._last, address(extent.getAttribute("ref").rpartition(":")[2])[1]))
        for each in filter(self._is_the_table, _children(sheet, "autoFilter")):
            _end_at(each, self._last)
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
        values = self._outcomes.headers if is_header else self._outcomes.cells(number)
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
            text = _NOT_FOR_XML.sub(lambda mark: f"_x{ord(mark[0]):04X}_", escape(str(value)[: EXCEL_CELL_LENGTH // 2]))
            return f'<{x}c {attributes} t="inlineStr"><{x}is><{x}t xml:space="preserve">{text}</{x}t></{x}is></{x}c>'
        return f"<{x}c {attributes}><{x}v>{value}</{x}v></{x}c>"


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


def _end_at(element: Element, column: int) -> None:
    """Moves the right edge of the element's range of cells."""
    first, _, last = element.getAttribute("ref").partition(":")
    element.setAttribute("ref", f"{first}:{xl_col_to_name(column - 1)}{address(last or first)[0]}")
