"""From a path to bytes and text: decompressed, out of its archive, or out of its workbook."""

import csv
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from pathlib import Path
from typing import Any

import pyarrow as pa
lazy from python_calamine import CalamineError, CalamineWorkbook

from sbmlimits.errors import InputError, suggestion
from sbmlimits.io.options import Reading, question

PathLike = str | os.PathLike[str]
_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_BYTE_ORDER_MARKS = re.compile("\ufeff(?<![^\r\n]\ufeff)\ufeff*")  # the mark comes first, for a quick search
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_UNSUPPORTED = (".json", ".dot", ".gv", ".gt", ".mat", ".pkl", ".pickle", ".rds", ".rdata", ".dl", ".gdf")
# What Netzschleuder, KONECT, Gephi and NodeXL call the part that holds the edges, and the one that holds the nodes.
_PARTS = (r"(.*/)?((edges?|links|edge ?list)(\.\w+)?|out\..*)", r"(.*/)?(nodes|vertices|labels)(\.\w+)?")


def load(path: PathLike, reading: Reading) -> tuple[bytes, str]:
    """The content, and the ending that may name its format: .csv for both edges.CSV and edges.csv.gz."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the path of a file, not {type(path).__name__}")
    try:
        data, name = Path(os.path.expanduser(path)).read_bytes(), Path(Path(path).name.lower())  # noqa: PTH111
    except OSError as error:
        raise InputError(error.strerror) from None
    try:
        if name.suffix in (*_CODECS, ".xz"):
            codec = _CODECS.get(name.suffix)
            data = pa.input_stream(pa.py_buffer(data), compression=codec).read() if codec else lzma.decompress(data)
            name = Path(name.stem)
        if name.suffix in (".zip", ".tar", ".tgz"):
            data, name = _unpacked(data, name.suffix, reading)
    except (OSError, EOFError, RuntimeError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as error:
        raise InputError(f"cannot decompress it as {name.suffix}: {error}") from None
    if name.suffix in _UNSUPPORTED and reading.format is None:
        raise InputError(f"{name.suffix} files are not supported; export it as CSV, GraphML, GML, GEXF or Pajek")
    return (_sheet_as_text(data, reading), ".csv") if name.suffix in _WORKBOOKS else (data, name.suffix)


def _unpacked(data: bytes, ending: str, reading: Reading) -> tuple[bytes, Path]:
    opener: Any = zipfile.ZipFile(io.BytesIO(data)) if ending == ".zip" else tarfile.open(fileobj=io.BytesIO(data))  # noqa: SIM115
    with opener as archive:
        names = archive.namelist() if ending == ".zip" else [member.name for member in archive if member.isfile()]
        name = _part([name for name in names if not re.search(r"/$|^__MACOSX/", name)], "files", reading)
        return archive.read(name) if ending == ".zip" else archive.extractfile(name).read(), Path(name.lower())


def _part(names: list[str], what: str, reading: Reading) -> str:
    """The sheet or the archived file to read."""
    if reading.sheet is not None:
        chosen = [name for name in names if reading.sheet.casefold() in (name.casefold(), Path(name).name.casefold())]
        if not chosen:
            raise InputError(f"it holds no '{reading.sheet}'; {suggestion(reading.sheet, names)}")
    else:
        chosen = [name for name in names if re.fullmatch(_PARTS[reading.of_labels], name.lower())] or names
    if len(chosen) != 1:
        raise question(f"it holds {len(names)} {what} ({', '.join(names[:8])})", f"{reading.option('sheet')} NAME")
    reading.pass_over(f"the other {what}", (name for name in names if name != chosen[0]))
    return chosen[0]


def _sheet_as_text(data: bytes, reading: Reading) -> bytes:
    """So that one set of rules finds the table, whatever holds it."""
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        every = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
        sheets = {name: sheet for name, sheet in every.items() if sheet.height}
        rows = sheets[_part(list(sheets), "sheets", reading)].to_python(skip_empty_area=False) if sheets else []
    except CalamineError as error:
        raise InputError(f"cannot read it as a workbook: {error}") from None
    first = min((next(at for at, cell in enumerate(row) if cell != "") for row in rows if set(row) - {""}), default=0)
    text = io.StringIO()
    cells = (
        [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row[first:]] for row in rows
    )
    csv.writer(text).writerows(cells)
    reading.separator, reading.encoding = ",", "utf-8"
    return text.getvalue().encode()


def as_utf8(data: bytes, reading: Reading) -> bytes:
    """The text in UTF-8, without a byte-order mark, nor those that joining files leaves at the start of a line."""
    encoding, option = reading.encoding, reading.option("encoding")
    try:
        if encoding != "utf-8" or not data.isascii():  # which spares a large file two copies
            data = _BYTE_ORDER_MARKS.sub("", data.decode(encoding)).encode()
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"line {line} is not {encoding} text; name the file's encoding, as in {option} cp1252 or {option} utf-16"
        ) from None
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    if (nul := data.find(b"\0")) >= 0:
        line = len(data[: nul + 1].splitlines())
        raise InputError(f"line {line} has a NUL, so this is not {encoding} text; for UTF-16, use {option} utf-16-le")
    return data
