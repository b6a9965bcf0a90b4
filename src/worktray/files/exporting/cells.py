"""Formats values as cells, so that a spreadsheet neither runs them as formulas nor changes them."""

from datetime import datetime

EXCEL_CELL_LENGTH = 32_767
TIME_FORMAT = "yyyy-mm-dd hh:mm:ss"
FORMULA_MARKS = "=+-@\uff1d\uff0b\uff0d\uff20"  # Excel takes the full-width ones too

_STARTS = tuple(FORMULA_MARKS)


def csv_text(value: object) -> str:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(_STARTS) else value
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, datetime) and value.tzinfo:
        return value.isoformat().replace("+00:00", "Z")
    return "" if value is None else str(value)


def is_excel_number(value: object) -> bool:
    """Excel keeps fifteen digits, so a longer integer must be written as text."""
    return isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**15)
