"""Delimited text as rows: its separator, its padding and its comments. pyarrow parses the bulk."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from sbmlimits.errors import InputError, suggestion
from sbmlimits.io.files import as_utf8
from sbmlimits.io.names import twins, usual_columns
from sbmlimits.io.options import Reading, Row, question
from sbmlimits.io.spreadsheet import is_number
from sbmlimits.threads import thread_count

HEAD_ROWS = 200  # how many rows show the layout
SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": " "}  # in order of preference
_HEAD_BYTES = 1 << 20  # or fewer, if they are very long
_QUOTED_CELL = rb'(?<![^\r\n,;|\t ])"(?:[^"]|""){0,1000}"(?![^\r\n,;|\t ])'
_LINE = re.compile(rb"((?:" + _QUOTED_CELL + rb'|[^\r\n"]++|")*+)(?:\r\n?|\n|\Z)')
_NOT_A_ROW = re.compile(r"[\s,;|\"]*$|```\w*$|sep=.$")  # empty, a code fence, or Excel's note of the separator
# A line that begins with # or %, as group 1; or else a quoted cell that holds such a line.
_MARKED = re.compile(rb'((?<![^\r\n])[ \t]*[#%][^\r\n]*)|(?="(?:[^"]|""){0,1000}?[\r\n][ \t]*[#%])' + _QUOTED_CELL)
_BRACKETED = re.compile(rb"(?<![^\r\n])[ \t]*[(\[]([^()\[\]\r\n]*,[^()\[\]\r\n]*)[)\]],?[ \t]*(?![^\r\n])")
_QUOTED = r'(\B"[^"]*")'  # matched first and put back, so that quotes protect what they hold


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of cells above one; in a tie, that of the later rows, as titles come first."""
    widths = Counter(len(row.cells) for row in reversed(rows) if len(row.cells) > 1)
    return widths.most_common(1)[0][0] if widths else 1


class Text:
    """`clean` is the text, line for line, without comments or padding. `comments` are those above its first row."""

    def __init__(self, data: bytes, reading: Reading) -> None:
        self.reading, text = reading, _without_brackets(as_utf8(data, reading))
        reading.pass_over("as asked", [f"the first {reading.skip_rows:,} lines"] if reading.skip_rows else [])
        plain = _head(line for line in self._lines(text) if not line[1].lstrip().startswith(("#", "%")))
        self.separator = self._find_separator([line for _, line in plain or _head(self._lines(text))])
        above = [line for number, line in islice(self._lines(text), HEAD_ROWS) if not plain or number < plain[0][0]]
        self.comments = [self._split_padded(line.lstrip("#% \t")) for line in above]
        rows = [Row(number, self._split_padded(line)) for number, line in plain]
        self.clean = _without_padding(self._without_comments(text, rows), self.separator)
        self.head = [Row(number, self.split(line)) for number, line in _head(self._lines(self.clean))]
        if not self.head:
            raise InputError("the file is empty, or has only comments")

    def rows(self) -> Iterator[Row]:
        """All of them, for the shapes of table that pyarrow does not suit: ragged ones, and very wide ones."""
        return (Row(number, self.split(line)) for number, line in self._lines(self.clean))

    def _lines(self, text: bytes) -> Iterator[tuple[int, str]]:
        """The lines that have something on them, with their numbers. A line break between quotes ends no line."""
        for number, match in islice(enumerate(_LINE.finditer(text), start=1), self.reading.skip_rows, None):
            if not _NOT_A_ROW.match(line := match[1].decode()):
                yield number, line

    def split(self, line: str) -> list[str]:
        try:
            return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True)) or [""]
        except csv.Error:  # a line break outside a cell's quotes, or a huge cell: this is the wrong separator
            return [line]

    def _split_padded(self, line: str) -> list[str]:
        return self.split(_without_padding(line.encode(), self.separator).decode())

    def _find_separator(self, lines: Sequence[str]) -> str:
        """Of the separators that split most lines: one that shows usual names, or whole numbers, or equal rows."""
        if (given := self.reading.separator) is not None:
            separator = {**SEPARATORS, r"\t": "\t"}.get(given, given)
            if len(separator.encode()) != 1 or separator in '"\r\n':
                raise InputError(f"a separator is one character, not {given!r}; {suggestion(given, SEPARATORS)}")
            return separator

        def merit(separator: str) -> tuple[bool, ...]:
            if separator != " " and not any(separator in line for line in lines):
                return ()
            self.separator = separator
            rows = [self._split_padded(line) for line in lines]
            later = [len(row) > 1 for row in rows[len(rows) // 2 :]]  # clear of any title
            named = any(usual_columns(row, self.reading) or twins(row) for row in rows[:10])
            whole = all(cell.isdecimal() for row in rows[len(rows) // 2 :] for cell in row[:2])
            return (
                2 * sum(later) > len(later),
                named,
                any(later),
                whole,
                separator != " " and len({*map(len, rows)}) == 1,
            )

        if not lines or re.search(r"[^,;] \{'\w+': .*\}$", lines[-1]):  # networkx's attributes hold commas
            return " "
        return max(SEPARATORS.values(), key=merit)

    def _without_comments(self, text: bytes, plain: list[Row]) -> bytes:
        """A line such as #ann,bob is data if other ids begin that way, and otherwise a question."""
        reading, last = self.reading, max(text.rfind(b"#"), text.rfind(b"%"))
        if last < 0 or reading.comments is False:
            return text
        stop = last + len(_LINE.match(text, last)[1])  # type: ignore[index]
        if (closing := text.find(b'"', stop, stop + 1000)) >= 0:  # the last mark may lie inside a quoted cell
            stop = closing + len(_LINE.match(text, closing + 1)[1]) + 1  # type: ignore[index]
        top, marked, line, at = text[:stop], {}, 1, 0
        for match in (match for match in _MARKED.finditer(top) if match[1]):
            line, at = line + len(re.findall(rb"\r\n?|\n", top[at : match.start()])), match.start()
            marked[match[0]] = Row(
                line, [] if re.match(rb"\s*[#%]+(\s|$)", match[0]) else self._split_padded(match[0].decode())
            )
        width = usual_width(plain or list(marked.values()))
        doubtful = {
            content: row
            for content, row in marked.items()
            if len(row.cells) == width and row.line > reading.skip_rows and not reading.comments
            if not (usual_columns(row.cells, reading) or twins(row.cells))
        }
        mark = re.escape(self.separator.encode())
        marked_target = rb"(?<![^\r\n])(?![#%]+\s)[^\r\n" + mark + rb"]++" + mark + rb' *"?[#%][^\s#%]'
        known = reading.known is not None and any(row.cells[0] in reading.known for row in doubtful.values())
        if doubtful and not (known or (not reading.of_labels and re.search(marked_target, top))):
            numeric = plain and all(is_number(row.cells[0]) for row in plain[len(plain) // 2 :])
            for row in doubtful.values():
                # Among numbers, a comment is all words, or a row that was switched off. #N/A is neither.
                if not (numeric and (is_number(row.cells[0].lstrip("#%")) or not any(map(is_number, row.cells)))):
                    raise question(f"cannot tell whether {row} is a comment or data", reading.either("comments"))
            doubtful = {}
        reading.pass_over(
            "comments", (f"line {row.line}" for content, row in marked.items() if content not in doubtful)
        )
        return _MARKED.sub(lambda match: match[0] * (not match[1] or match[0] in doubtful), top) + text[stop:]

    def columns(self, first: Row, width: int, wanted: Sequence[int]) -> list[pa.ChunkedArray]:
        """The `wanted` columns from the row `first` on. Rows that differ only by empty cells at the end come last."""
        offset = next(islice(_LINE.finditer(self.clean), first.line - 1, None)).start()
        uneven: list[list[str]] = []
        misfits: list[str] = []
        # Between blanks, a lone node is one with no label.
        fewest = 1 if self.reading.of_labels and self.separator in " \t" else 2

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            cells = self.split(row.text)
            if not _NOT_A_ROW.match(row.text):
                if any(cells[width:]) or len(cells) < (2 if " " in cells[0] else fewest):
                    misfits.append(row.text)
                    return "error"
                uneven.append(cells + [""] * width)
            return "skip"

        names = [str(column) for column in range(width)]
        quotes = self.clean.count(b'"', offset) if self.clean.find(b'"', offset) >= 0 else 0  # finding is far quicker
        kept = names if quotes and width <= HEAD_ROWS else [names[column] for column in wanted]
        threads = len(self.clean) > 1 << 24 and 1 < pa.cpu_count() <= thread_count()
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(self.clean).slice(offset),
                arrow_csv.ReadOptions(column_names=names, use_threads=threads, block_size=max(1 << 22, 64 * width)),
                arrow_csv.ParseOptions(
                    delimiter=self.separator, newlines_in_values=quotes > 0, invalid_row_handler=set_aside
                ),
                arrow_csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(kept, pa.string()), include_columns=kept
                ),
            )
        except pa.ArrowInvalid as error:
            raise (
                self.misfit(self.locate(misfits[0]), width) if misfits else InputError(f"it is no table: {error}")
            ) from None
        if quotes:
            self._refuse_stray_quotes(table, quotes)
        uneven.sort()
        return [
            pa.chunked_array([*table[names[column]].chunks, pa.array([cells[column] for cells in uneven], pa.string())])
            for column in wanted
        ]

    def _refuse_stray_quotes(self, table: pa.Table, quotes: int) -> None:
        """A cell has swallowed rows if each of its line breaks comes with a row's worth of separators."""
        for column in table.columns if quotes % 2 or quotes < 2 * len(table) else ():
            for cell in column.filter(pc.match_substring_regex(column, r"[\r\n]")).to_pylist():
                breaks = len([line for line in cell.splitlines()[1:] if line])
                if quotes % 2 or cell.count(self.separator) >= max(breaks, 1) * (table.num_columns - 1):
                    raise InputError(f"{self.locate(cell)} opens a quote that does not close on that line; remove it")

    def misfit(self, row: Row, width: int) -> InputError:
        advice = ["quotes around an id that holds the separator"] * (len(row.cells) > width)
        advice += [f"{self.reading.option('skip-rows')} {row.line} if it is a title"] * (row.line == self.head[0].line)
        advice += ["--format adjlist if each row is a node and its neighbours"] * (not self.reading.of_labels)
        doubt = f"{row} has {len(row.cells)} cell{'s' * (len(row.cells) > 1)}, but other rows have {width}"
        return question(doubt, *advice) if advice else InputError(doubt)

    def locate(self, *cells: str) -> Row:
        """The first line that holds these cells, for a message."""
        parts = [re.split("[\r\n]", cell)[0] for cell in cells]
        if len(cells) > 1:
            rows = (row for row in self.rows() if all(part in [*row.cells, ""][: len(row.cells) + 1] for part in parts))
            return next((row for row in rows if all(parts) or "" in row.cells), Row(0, list(cells)))
        found = re.search(rb'(?:^|[\r\n"])' + re.escape(parts[0].encode()) + rb"(?![^\r\n])", self.clean)
        return Row(len(self.clean[: found.end()].splitlines()) if found else 0, self.split(parts[0]))

    def occurrences(self, cell: str, most: int = 3) -> int:
        """How many cells of the whole file are this one, up to `most`."""
        content, edges = cell.replace('"', '""').encode(), b'\r\n"' + self.separator.encode()
        hits = re.finditer(re.escape(content) + rb"(?![^" + re.escape(edges) + rb"])", self.clean)
        return len(list(islice((hit for hit in hits if not hit.start() or self.clean[hit.start() - 1] in edges), most)))


def _head(lines: Iterator[tuple[int, str]]) -> list[tuple[int, str]]:
    head, size = [], 0
    for line in islice(lines, HEAD_ROWS):
        head.append(line)
        if (size := size + len(line[1])) > _HEAD_BYTES and len(head) > 3:
            break
    return head


def _without_brackets(text: bytes) -> bytes:
    """Rows that Python printed as tuples or lists, such as ('a', 'b'), without their brackets."""
    lines = [line for line in text[:4096].splitlines() if line.strip()]
    if 2 * sum(bool(_BRACKETED.fullmatch(line)) for line in lines) <= len(lines):
        return text
    return _BRACKETED.sub(lambda row: re.sub(rb"(?<![^ ,])'([^']*)'(?![^,])", rb'"\1"', row[1]), text)


def _without_padding(text: bytes, separator: str) -> bytes:
    """The text with no blanks around its cells, one space between cells that blanks separate, and no remarks."""

    def replace(pattern: str, replacement: str) -> bytes:  # as re.sub, but several times faster
        return pc.replace_substring_regex(pa.scalar(text, pa.large_binary()), f"(?m){pattern}", replacement).as_py()

    blank, mark = " " if separator == "\t" else r"[ \t]", rf"(\x{ord(separator):02x})"
    if separator == " ":
        text = text.replace(b"\t", b" ")
        if b"{" in text:  # networkx writes an edge's attributes as a dictionary, of which only the weight matters
            text = replace(r" \{[^\r\n]*'weight': (?:[\w.]+\()?([^,})]+)[^\r\n]*\}", r" \1")
            text = replace(r" \{('[^\r\n]*)?\}", " 1")
        text = replace(rf"{_QUOTED}| # [^\r\n]*", r"\1") if b"#" in text else text
    elif b"#" in text:  # after text, a # may be part of an id
        text = replace(rf"{_QUOTED}|({mark} *[0-9.]+) +# [^\r\n]*", r"\1\2")
    pattern = rf"{_QUOTED}|{blank}+(\r|$){blank}*|(^|\r){blank}+|{blank}*{mark}{blank}+|{blank}+{mark}"
    return replace(pattern, r"\1\2\3\4\5") if _is_padded(text, separator) else text


def _is_padded(text: bytes, separator: str) -> bool:
    """Whether a blank stands at the edge of a cell. Most files have none, and finding out costs little."""
    blanks = [blank for blank in b" \t" if blank in text and (separator == " " or blank != ord(separator))]
    characters, step = np.frombuffer(text, np.uint8), 1 << 18
    for start in range(0, len(text) if blanks else 0, step):
        chunk = characters[start : start + step + 1]
        blank = np.logical_or.reduce([chunk == character for character in blanks])
        edge = (chunk == ord(separator)) | (chunk == ord("\n")) | (chunk == ord("\r"))
        if text[0] in blanks or text[-1] in blanks or (blank[1:] & edge[:-1]).any() or (edge[1:] & blank[:-1]).any():
            return True
    return False
