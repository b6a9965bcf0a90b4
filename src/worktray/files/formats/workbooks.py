"""Opens an Excel or OpenDocument workbook, and chooses its sheet."""

import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from io import BytesIO
from pathlib import Path
from shutil import copyfileobj
from xml.parsers.expat import ExpatError
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum
from xlrd import XLRDError  # type: ignore[import-untyped]
from xlrd.compdoc import CompDocError  # type: ignore[import-untyped]

from worktray.files.cells import is_blank
from worktray.files.formats.ods import ods_layouts
from worktray.files.formats.sheets import Sheet
from worktray.files.formats.xls import HAS_PASSWORD, XlsBook
from worktray.files.formats.xlsx import XlsxLayouts
from worktray.files.sizes import check_unpacked_size
from worktray.model.errors import InvalidInput, shown
from worktray.model.rows import folded

_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DAMAGED = (
    *(CalamineError, ExpatError, BadZipFile, zlib.error, XLRDError, CompDocError, struct.error),
    # What zipfile, expat and xlrd raise on a corrupt file.
    *(ArithmeticError, AssertionError, AttributeError, EOFError, LookupError, RuntimeError, TypeError, ValueError),
)


def is_workbook(path: Path) -> bool:
    """Checks the file's signature, because SAP and others save text as ".xls"."""
    return _signature(path) in (_ZIP, _XLS)


def read_sheet(path: Path, wanted: str | None) -> Sheet:
    try:
        with ExitStack() as stack:
            book = XlsBook(path) if _signature(path) == _XLS else _ZippedBook(path, stack)
            return _only_filled(book) if wanted is None else _named(book, wanted)
    except PasswordError:
        raise InvalidInput(HAS_PASSWORD) from None
    except _DAMAGED as error:
        raise InvalidInput(
            f"The file is not a workbook, or it is damaged ({str(error)[:200]}). "
            "Open it and save it again as .xlsx or CSV."
        ) from None


def _signature(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


class _ZippedBook:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        archive = stack.enter_context(ZipFile(path))
        check_unpacked_size(sum(part.file_size for part in archive.infolist()))
        if archive.testzip():  # a part larger than its declared size fails its checksum
            raise ValueError("a checksum is wrong")
        self._layouts = ods_layouts(archive) if "content.xml" in archive.namelist() else XlsxLayouts(archive)
        # The library looks for parts only under their usual names. Without the styles, it would read dates as numbers.
        moved = self._layouts.package.under_usual_names() if isinstance(self._layouts, XlsxLayouts) else None
        try:
            book = CalamineWorkbook.from_filelike(
                _repacked(archive, moved) if moved else stack.enter_context(path.open("rb"))
            )
        except CalamineError:  # it is stricter than Excel about a zip, such as about an entry's time
            book = CalamineWorkbook.from_filelike(_repacked(archive, {name: name for name in archive.namelist()}))
        self._book = stack.enter_context(book)
        self._about = {about.name: about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet}
        self.names = list(self._about)

    def load(self, name: str, even_if_hidden: bool) -> Sheet | None:
        if self._about[name].visible != SheetVisibleEnum.Visible and not even_if_hidden:
            return None
        layout = self._layouts[name]  # first, because it refuses a sheet that is too large to load
        sheet = self._book.get_sheet_by_name(name, load_merged_cells=False)
        return Sheet(layout, sheet.start[1] + 1 if sheet.start else 1, partial(sheet.iter_rows, preserve_errors=True))


def _repacked(archive: ZipFile, parts: Mapping[str, str | bytes]) -> BytesIO:
    """A new archive. Each part is given by its name in the old one, or as its content."""
    # Many sheets may link to one part, and each gets a copy.
    check_unpacked_size(sum(archive.getinfo(old).file_size for old in parts.values() if isinstance(old, str)))
    file = BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as copy:
        for name, old in parts.items():
            with archive.open(old) if isinstance(old, str) else BytesIO(old) as source, copy.open(name, "w") as target:
                copyfileobj(source, target)
    file.seek(0)
    return file


def _named(book: XlsBook | _ZippedBook, wanted: str) -> Sheet:
    for name in book.names:
        if folded(name) == folded(wanted) and (sheet := book.load(name, even_if_hidden=True)):
            return sheet
    raise InvalidInput(f"the workbook has no sheet {shown(wanted)}. It has {shown(book.names)}.", field="sheet")


def _only_filled(book: XlsBook | _ZippedBook) -> Sheet:
    visible: Iterator[Sheet] = filter(None, (book.load(name, even_if_hidden=False) for name in book.names))
    filled = (sheet for sheet in visible if not all(map(is_blank, sheet)))
    chosen = next(filled, None)
    if chosen is None:
        raise InvalidInput("The workbook is empty: no visible sheet has any rows.")
    if next(filled, None):
        raise InvalidInput(
            f"The workbook has several filled sheets, among {', '.join(map(shown, book.names[:20]))}. "
            f"Choose one, such as with `sheet={shown(chosen.name)}`."
        )
    return chosen
