"""Telling comment lines from ids that begin with # or %, such as hashtags."""

import re

from sbmlimits.errors import InputError
from sbmlimits.graphs.formats.columns import Kind, named_columns
from sbmlimits.graphs.formats.layout import Dialect, Row, is_number, split, usual_width

_MARKED = re.compile(rb"(?<![^\r\n])[ \t]*[#%][^\r\n]*")
_REMARK = re.compile(r"\s*[#%]+(\s|$)")  # a mark that stands alone begins no id


def is_marked(line: str) -> bool:
    return line.lstrip().startswith(("#", "%"))


def without_comments(data: bytes, separator: str, plain: list[Row], kind: Kind, dialect: Dialect) -> bytes:
    """The text with its comment lines emptied. `plain` is the first rows that begin with no mark."""
    last = max(data.rfind(b"#"), data.rfind(b"%"))
    if last < 0 or dialect.comments is False:
        return data
    stop = re.compile(rb"[\r\n]|\Z").search(data, last).start()  # type: ignore[union-attr]
    top = data[:stop]
    lines = [line.decode() for line in _MARKED.findall(top)]
    if not lines:
        return data
    width = usual_width([row.cells for row in plain] or [split(line, separator) for line in lines[-100:]])
    cells = {line: split(line, separator) for line in lines if not _REMARK.match(line)}
    doubtful = {line: row for line, row in cells.items() if len(row) == width and not named_columns(row, kind)}
    if dialect.comments or not doubtful:
        return _MARKED.sub(b"", top) + data[stop:]
    known = dialect.known is not None and dialect.known.isin([row[0] for row in doubtful.values()]).any()
    if known or re.search(rb"[^\s#%] *" + re.escape(separator.encode()) + rb' *"?[#%][^\s#%]', top):
        return _MARKED.sub(lambda line: line[0] * (line[0].decode() in doubtful), top) + data[stop:]
    if plain and all(is_number(row.cells[0]) for row in plain[len(plain) // 2 :]):
        return _MARKED.sub(b"", top) + data[stop:]
    line, row = next(iter(doubtful.items()))
    raise InputError(
        f"cannot tell whether {Row(len(top[: top.find(line.encode()) + 1].splitlines()), row)} is a comment or data; "
        f"say which with {kind.option('comments')} or --no-{kind.option_prefix}comments"
    )
