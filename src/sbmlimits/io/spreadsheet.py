"""Cells as spreadsheets see them: numbers, gaps, and formulas, which get an apostrophe in front while in a CSV."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none")
_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"


def is_number(cell: str) -> bool:
    return re.fullmatch(NUMBER, cell) is not None


def is_amount(cell: str) -> bool:
    """A number, with a decimal point or a decimal comma."""
    return is_number(cell.replace(",", "."))


def with_decimal_points(text: pa.ChunkedArray, separator: str | None) -> pa.ChunkedArray | None:
    """The column without decimal commas; None if they may mark thousands, or if it has points as well."""
    commas = text.filter(pc.match_substring(text, ","))
    if not len(commas):
        return text
    thousands = separator != ";" and pc.all(pc.match_substring_regex(commas, _THOUSANDS)).as_py()
    if thousands or pc.any(pc.match_substring_regex(text, r"\d\.\d")).as_py():
        return None
    return pc.replace_substring(text, ",", ".")


def doubtful_mark(text: pa.ChunkedArray, separator: str | None) -> str | None:
    """A cell whose mark may part thousands: 1,200 or, where commas are decimal and 950 has no point, 1.200."""
    if with_decimal_points(text, separator) is None:
        return text.filter(pc.match_substring(text, ","))[0].as_py()
    dotted = text.filter(pc.match_substring(text, "."))
    if separator != ";" or not pc.all(pc.match_substring_regex(dotted, _THOUSANDS.replace(r",\d", r"\.\d"))).as_py():
        return None
    return dotted[0].as_py() if pc.any(pc.match_substring_regex(text, r"^[1-9]\d{1,2}$")).as_py() else None


def one_spelling(names: pa.ChunkedArray, what: str, notes: list[str]) -> pa.ChunkedArray:
    """Whole numbers without the .0 or e+01 that a column of floats gave some of them."""
    if not len(names) or not is_number(names[0].as_py()) or pc.all(pc.ascii_is_decimal(names)).as_py():
        return names
    floats = pc.match_substring_regex(names, r"^-?\d+(\.0+|(\.\d+)?[eE]\+\d+)$")
    if not pc.any(floats).as_py() or not pc.all(pc.or_(floats, pc.match_substring_regex(names, r"^-?\d+$"))).as_py():
        return names
    values = pc.if_else(floats, names, "0").cast(pa.float64()).to_numpy()
    if (values != np.floor(values)).any() or np.abs(values).max() > 2**53 or pc.all(pc.ends_with(names, ".0")).as_py():
        return names
    notes.append(f"{what} such as {names.filter(floats)[0]} are read as whole numbers.")
    return pc.if_else(floats, pa.array(values.astype(np.int64)).cast(pa.string()), names)


def _formula_like(text: pa.Array) -> pa.Array:
    """Formulas, also those behind apostrophes, which need one more to come back as they were."""
    starts = pc.match_substring_regex(text, r"^'*(\s*[=+\-@]|[\t\r])")
    if not pc.any(starts).as_py():
        return starts
    return pc.and_not(starts, pc.match_substring_regex(text, f"^'*{NUMBER}$"))


def escape(text: pa.Array) -> pa.Array:
    """An apostrophe in front of each formula. Plain numbers such as -1 stay as they are."""
    return pc.if_else(_formula_like(text), pc.utf8_replace_slice(text, 0, 0, "'"), text)


def unescape(text: pa.Array) -> pa.Array:
    """The inverse of `escape`. Text that holds a bare formula was never escaped, so its apostrophes are its own."""
    marked = pc.starts_with(text, "'")
    if not pc.any(marked).as_py():
        return text
    formulas = _formula_like(text)
    if pc.any(pc.and_not(formulas, marked)).as_py():
        return text
    return pc.if_else(formulas, pc.utf8_replace_slice(text, 0, 1, ""), text)
