"""Delimited text: which separator it has, and whether its quotation marks are quoting or text."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from evalkit.errors import InputError
from evalkit.tables import formats
from evalkit.tables.headers import SEARCH_ROWS, Layout, NumberedRows, Recogniser, Row, Sheet, find_header, split_header

_NO_DELIMITER = "\x1f"  # a file of one column may hold bare commas
_OPENING_QUOTE = re.compile(r'(?:^|[\t\r]) *"', re.MULTILINE)


def read_delimited(path: Path, recognised: Recogniser, layout: Layout) -> Sheet:
    text = formats.read_text(path)
    csv.field_size_limit(max(csv.field_size_limit(), formats.MAX_CELL_CHARACTERS))
    head = text[: formats.MAX_CELL_CHARACTERS]
    fits = {each: _fit(path, head, each, recognised) for each in (_NO_DELIMITER, "\t", ",", ";", "|")}
    delimiter = max(fits, key=lambda each: fits[each][0])
    (named, _, _, width), start = fits[delimiter]

    if layout.header is not False and (spaced := _spaced_header(head, recognised, named)):
        number, header, delimiter = spaced
        quoted = delimiter != "\t" or _is_quoted(path, text, number, len(header))
        return Sheet(header, islice(_numbered(path, text, delimiter, quoted), number + 1, None))
    quoted = delimiter != "\t" or _is_quoted(path, text, start, width)
    return split_header(_numbered(path, text, delimiter, quoted), recognised, layout)


def _first_rows(head: str, delimiter: str) -> list[Row]:
    return list(islice(csv.reader(formats.lines(head), delimiter=delimiter, skipinitialspace=True), SEARCH_ROWS))


def _fit(path: Path, head: str, delimiter: str, recognised: Recogniser) -> tuple[tuple[int, int, int, int], int]:
    """How well a separator fits, and where the header is with it. The last number of the fit is the header's width."""
    rows = _first_rows(head, delimiter)
    if rows:
        formats.refuse_width(f"{path}, row 1", len(rows[0]))
    (named, filled), start = find_header([row[: formats.MAX_COLUMNS] for row in rows], recognised)
    width = len(rows[start]) if rows else 0
    # With no heading to go by, the separator is the one that splits the most rows alike.
    alike = sum(len(row) == width for row in rows) if not named and width > 1 else 0
    return (named, alike, filled, width), start


def _spaced_header(head: str, recognised: Recogniser, named: int) -> tuple[int, Row, str] | None:
    """A header of words with spaces between them, if the rows have as many cells: its position, and their separator."""
    if named > 1:
        return None
    lines = [line.rstrip("\r\n") for line in islice(formats.lines(head), SEARCH_ROWS)]
    for position, line in enumerate(lines):
        words = line.split()
        if len(recognised(words)) < max(3, len(words) / 2):
            continue
        for delimiter in ("\t", ",", ";", " "):
            rows = _first_rows("\n".join(line.strip(" ") for line in lines[position + 1 :]), delimiter)
            if {len(row) for row in rows if any(row)} == {len(words)}:
                return position, words, delimiter
    return None


def _is_quoted(path: Path, text: str, start: int, width: int) -> bool:
    """Many programs write TSV with no quoting, so that a text may begin with a quotation mark of its own."""
    if '"' not in text or not _OPENING_QUOTE.search(text):
        return True
    if _OPENING_QUOTE.search(next(islice(formats.lines(text), start, None), "")):
        return True  # a program that quotes headings quotes texts
    try:
        swallowing = _row_that_swallows(text, width)
    except csv.Error:
        return not _has_a_row_a_line(text, start, width)
    if swallowing is None:
        return True
    if _has_a_row_a_line(text, start, width):
        return False
    raise InputError(
        f"{path}, row {swallowing}: a quotation mark opens a cell that runs over other rows. If it belongs to the "
        'text, write it twice ("") and put the cell in quotation marks, or save the table as .jsonl or .xlsx.'
    )


def _watched(text: str, taken: list[str]) -> Iterator[str]:
    """The lines, each added to `taken` as it is read."""
    for line in formats.lines(text):
        taken.append(line)
        yield line


def _row_that_swallows(text: str, width: int) -> int | None:
    """The first row whose quoting takes in what would be cells or rows of their own."""
    taken: list[str] = []
    reader = csv.reader(_watched(text, taken), delimiter="\t", skipinitialspace=True, strict=True)
    found = None
    for number, row in enumerate(reader, start=1):
        if len(taken) > 1 or len(row) < width:
            ends_are_rows = all(line.count("\t") == width - 1 and line[0] != "\t" for line in (taken[0], taken[-1]))
            if ends_are_rows and found is None and not any('""' in line for line in taken):
                found = number
        taken.clear()
    return found


def _has_a_row_a_line(text: str, start: int, width: int) -> bool:
    lines = (line for line in islice(formats.lines(text), start, None) if line.strip())
    return all(
        ("\t" in line and line.rstrip().count("\t") < width) or formats.CODE_FENCE.fullmatch(line.strip())
        for line in lines
    )


def _numbered(path: Path, text: str, delimiter: str, quoted: bool) -> NumberedRows:
    split = partial(csv.reader, delimiter=delimiter, quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE)
    # Spaces after a separator are skipped, as a quotation mark may follow. But they may belong to a text.
    may_skip = delimiter != " " and (f"{delimiter} " in text or "\n " in text)
    taken: list[str] = []
    lines = _watched(text, taken) if may_skip else formats.lines(text)
    number = 0
    try:
        for number, row in enumerate(split(lines, skipinitialspace=True, strict=True), start=1):
            if taken and "".join(taken).count(" ") > "".join(row).count(" "):
                yield number, _with_own_spaces(row, next(split(taken), []))
            else:
                yield number, row
            taken.clear()
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number + 1}: cannot be split into cells ({error}). Look for a quotation mark that is "
            'not closed; inside a quoted cell, write it twice ("").'
        ) from error


def _with_own_spaces(skipped: Row, whole: Row) -> Row:
    """One space before most of a row's cells is padding. Other spaces are a text's own, and spans count them."""
    if [cell.lstrip(" ") for cell in whole] != [cell.lstrip(" ") for cell in skipped]:
        return skipped
    pairs = list(zip(skipped, whole, strict=True))
    are_spaced = [short != full for short, full in pairs[1:] if full]
    is_padded = sum(are_spaced) >= len(are_spaced) / 2
    return [short if is_padded and full == " " + short else full for short, full in pairs]
