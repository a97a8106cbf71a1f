"""The sheets of an Excel or OpenDocument workbook."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO
from xml.parsers import expat

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from evalkit.errors import InputError
from evalkit.tables import formats
from evalkit.tables.headers import Layout, NumberedRows, Recogniser, Sheet, split_header

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,9})"[^<>/]*><(?!/)')


def read_workbook(path: Path, recognised: Recogniser, layout: Layout) -> list[Sheet]:
    """The sheets that have any cells."""
    content = io.BytesIO(formats.read_bytes(path))
    sheets = []
    try:
        if zipfile.is_zipfile(content):
            _refuse_large(path, zipfile.ZipFile(content))
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        for number, about in enumerate(book.sheets_metadata, start=1):
            if about.typ != SheetTypeEnum.WorkSheet:
                continue
            cells = book.get_sheet_by_name(about.name, load_merged_cells=False)
            if cells.start is None:
                continue
            formats.refuse_width(f"{path}, sheet {about.name}", cells.start[1] + cells.width)
            sheet = split_header(_from_cell_a1(cells.iter_rows(), margin=cells.start[1]), recognised, layout)
            hidden = about.visible != SheetVisibleEnum.Visible
            sheets.append(replace(sheet, name=about.name, number=number, hidden=hidden))
    except (CalamineError, zipfile.BadZipFile, zlib.error, expat.ExpatError, NotImplementedError) as error:
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again as .xlsx or .csv.") from error
    return sheets


def _from_cell_a1(rows: Iterable[Sequence[object]], margin: int) -> NumberedRows:
    for number, row in enumerate(rows, start=1):
        yield number, [""] * margin + [formats.cell_text(cell) for cell in row]


def _refuse_large(path: Path, archive: zipfile.ZipFile) -> None:
    """Calamine makes room for every cell up to the furthest, so one stray cell could take all memory."""
    formats.refuse_size(path, sum(part.file_size for part in archive.infolist()))
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            with archive.open(name) as part:
                formats.refuse_sparse(str(path), *_xlsx_extent(part))
        elif name == "content.xml":
            with archive.open(name) as part:
                _OpenDocumentExtent(str(path)).check(part)


def _xlsx_extent(part: IO[bytes]) -> tuple[int, int, int]:
    """The last row and column that have a value, and the number of values."""
    rows, columns, filled, overlap = 0, 0, 0, b""
    while block := part.read(2**20):
        if found := _FILLED_CELL.findall(overlap + block):
            letters, numbers = zip(*found, strict=True)
            rows = max(rows, *map(int, set(numbers)))
            columns = max(columns, *map(_column_number, set(letters)))
            filled += len(found)
        overlap = block[-200:]
    return rows, columns, filled


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + letter - ord("A") + 1
    return number


class _OpenDocumentExtent:
    """In this format one cell or row may stand for millions like it."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.row = self.column = self.widest = self.filled = 0

    def check(self, part: IO[bytes]) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._count
        parser.ParseFile(part)

    def _count(self, tag: str, attributes: Mapping[str, str]) -> None:
        if tag == "table:table":
            self.row = self.widest = self.filled = 0
        elif tag == "table:table-row":
            self.row += _times(attributes.get("table:number-rows-repeated", ""))
            self.column = 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            self.column += _times(attributes.get("table:number-columns-repeated", ""))
            if "office:value-type" in attributes:
                self.widest = max(self.widest, self.column)
                self.filled += 1
                formats.refuse_sparse(self.file, self.row, self.widest, self.filled)


def _times(text: str) -> int:
    return int(text[:20]) if text.isdecimal() else 1
