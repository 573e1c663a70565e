"""The cells of a CSV, TSV or xlsx file, all as text."""

import codecs
import csv
import io
import re
import unicodedata
import warnings
from pathlib import Path
from typing import Any

from debiaskit.harness import UserError
from debiaskit.harness.files import as_text, open_source

Rows = list[tuple[int, list[str]]]
"""The rows that are not empty, each with its number."""
_BLANK = " \t\r\n\xa0\u200b\ufeff\u3000"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def read_sheets(path: Path) -> dict[str, Rows]:
    """A workbook's visible sheets by name, or a text file as one sheet with no name."""
    with open_source(path) as file:
        content = file.read()
    if content.startswith(b"PK\x03\x04"):
        return _workbook(path, content)
    if content.startswith(_OLD_EXCEL):
        raise UserError(f"{path} is an old or locked Excel file; save it as xlsx or CSV")
    if "\0" in (text := _decode(content)):
        raise UserError(f"{path} is no table; give a CSV, TSV or xlsx file, or a folder")
    return {"": _delimited(path, text)}


def _decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return content.decode("utf-32", "replace")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    for encoding, high_bytes in (("utf-16-le", content[1:200:2]), ("utf-16-be", content[:200:2])):
        if high_bytes.count(0) > 0.8 * len(high_bytes):
            return content.decode(encoding, "replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")


def _delimited(path: Path, text: str) -> Rows:
    def rows(part: str, delimiter: str) -> Rows:
        reader = csv.reader(
            io.StringIO(part, newline=""), delimiter=delimiter, skipinitialspace=True
        )
        try:
            found = [(reader.line_num, [_tidy(cell) for cell in row]) for row in reader]
        except csv.Error:
            raise UserError(f"{path}, line {reader.line_num}: a quote is never closed") from None
        return [row for row in found if any(row[1])]

    def fit(delimiter: str) -> tuple[int, int]:
        """How many of the first rows have the usual number of cells, and that number."""
        widths = [len(cells) for _, cells in rows(text[:50_000], delimiter)[:200] if cells[1:]]
        return max(((widths.count(width), width) for width in widths), default=(0, 0))

    return rows(text, max("\t;,|", key=fit))


def _workbook(path: Path, content: bytes) -> dict[str, Rows]:
    import openpyxl  # slow to import

    sheets = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it drops
            for sheet in openpyxl.load_workbook(io.BytesIO(content), True, data_only=True):
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs write them wrong
                    rows = enumerate(([_shown(cell) for cell in row] for row in sheet.rows), 1)
                    sheets[sheet.title] = [row for row in rows if any(row[1])]
    except Exception:  # openpyxl raises many kinds
        raise UserError(f"{path} is damaged, or no xlsx file; save it as xlsx or CSV") from None
    return sheets


def _shown(cell: Any) -> str:
    if cell.value is None:
        return ""
    text = as_text(cell.value) or str(cell.value).removesuffix(" 00:00:00")
    if cell.data_type == "n" and re.fullmatch("0+", cell.number_format):  # 1, shown as 01
        return text.zfill(len(cell.number_format))
    return _tidy(text)


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip(_BLANK))
