"""Makes the files that the tests read."""

import csv
import json
import zipfile
from datetime import date
from types import SimpleNamespace

import xlsxwriter

from worktray.files.importing import read_items
from worktray.files.options import ImportOptions
from worktray.model.imports import PastImports


def reading(path, unique_names=True, progress=None, **options):
    new_queue = SimpleNamespace(has_unique_names=unique_names, past_imports=lambda **_: PastImports())
    return read_items(path, ImportOptions.parse(options), new_queue, progress=progress)


def items_of(path, **options):
    with reading(path, **options) as items:
        return list(items)


def skipped_of(path, **options):
    with reading(path, **options) as items:
        return {row.row: row.reason for row in items.skipped}


def payloads_of(path, **options):
    return [json.loads(item.payload) for item in items_of(path, **options)]


def names_of(path, **options):
    return [item.name for item in items_of(path, **options)]


def write_xlsx(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if name == "Hidden":
                sheet.hide()
    return path


def change_part(path, name, change):
    with zipfile.ZipFile(path) as archive:
        parts = {part: archive.read(part) for part in archive.namelist()}
    changed = change(parts[name].decode())
    assert changed.encode() != parts[name]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for part, content in (parts | {name: changed}).items():
            archive.writestr(part, content)
    return path


def ods_cell(value, repeats=1):
    start = f'<table:table-cell table:number-columns-repeated="{repeats}"'
    if value is None:
        return f"{start}/>"
    if isinstance(value, date):
        return f'{start} office:value-type="date" office:date-value="{value}"/>'
    if isinstance(value, str):
        return f'{start} office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
    return f'{start} office:value-type="float" office:value="{value}"/>'


def ods_row(*cells, repeats=1):
    return f'<table:table-row table:number-rows-repeated="{repeats}">{"".join(cells)}</table:table-row>'


def write_ods(path, *rows):
    spaces = " ".join(
        f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{prefix}:1.0"' for prefix in ("office", "table", "text")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Work">{"".join(rows)}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return path


def read_table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=";"))


def write_table(path, rows, headers=None):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, headers or list(rows[0]), delimiter=";", extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path


def change_table(path, change, headers=None):
    """Edits each row of a file with semicolons, as its owner would."""
    return write_table(path, list(map(change, read_table(path))), headers)
