"""What people call columns."""

import re
from collections.abc import Sequence

from sbmlimits.errors import InputError, suggestion
from sbmlimits.io.options import Reading

_NODE = "(node|vertex|user)?(id|name)?"
SOURCE = f"{_NODE}(source|src|from|sender|origin|start|citing|follower|parent|ego){_NODE}|u|i"
TARGET = f"{_NODE}(target|tgt|trg|dst|dest|destination|to|receiver|recipient|end|cited|followee|child|alter){_NODE}|v|j"
NODE = f"(?=.){_NODE}"
CLASS = "(true|node|class|modularity)?(label|class|community|block|group|cluster|category|truth|partition)(id|name)?"
WEIGHT = "(edge)?(weights?|w|wt|value|count|strength|score|freq|frequency|rating|sign|amount|quantity|qty|volume|flow)"
NO_WEIGHT = ".*(time|date|year|type|label|key|layer).*|(edge)?id"
ROW_NUMBER = "|index|unnamed0|indexlevel0|edge|edgeid|id|row"
TOTAL = r"(grand)?totals?|sum|count|\d+rows"
# Kinds of thing. Two columns that name different ones hold the two sides of a network.
KINDS = (
    *("user|customer|person|people|member|student|author|actor|director|woman|women|voter|legislator", "movie|film"),
    *("item|product", "paper|article|publication", "book", "event", "club|group|team", "company|firm|board", "course"),
    *("song|track", "artist", "tag|keyword|word", "document|doc", "gene|protein", "drug", "disease", "plant", "bill"),
    *("pollinator", "host", "parasite", "species", "site", "country", "project|repo", "business|restaurant", "game"),
)
ANOTHER_NODE = ".*(friend|follow|neighbou?r|contact|manager|boss|partner|peer|ref|other|call|repl|mention|link).*"


def is_named(name: str, pattern: str) -> bool:
    """Whether the name matches, in any letter case and with any punctuation."""
    return re.fullmatch(pattern, re.sub(r"[\W_]", "", name.lower())) is not None


def kind_of(name: str) -> str | None:
    return next((kind for kind in KINDS if is_named(name, f"({kind})s?(id|name|no|number|idx|index)?")), None)


def roles(reading: Reading) -> tuple[str, str]:
    return (NODE, CLASS) if reading.of_labels else (SOURCE, TARGET)


def usual_columns(names: Sequence[str], reading: Reading) -> tuple[int, int] | None:
    """The two columns, if usual names point to them and to no others."""
    first, second = ([at for at, name in enumerate(names[:200]) if is_named(name, role)] for role in roles(reading))
    return (first[0], second[0]) if len(first) == len(second) == 1 else None


def twins(names: Sequence[str], endings: str = "12") -> tuple[int, int] | None:
    """The columns with names like gene1 and gene2."""
    plain = [re.sub(r"[\W_]", "", name.lower()) for name in names[:20]]
    pairs = ((name, name[:-1] + endings[1]) for name in plain if re.fullmatch(rf"\D+{endings[0]}", name))
    found = ((first, second) for first, second in pairs if second in plain and f"{first[:-1]}3" not in plain)
    return next(((plain.index(first), plain.index(second)) for first, second in found), None)


def position(column: str | int, names: Sequence[str] | None, width: int) -> int:
    """Of a column that the user has chosen, by name or by number from 1."""
    for spelling in (str, str.casefold):
        found = [index for index, name in enumerate(names or ()) if spelling(name) == spelling(str(column))]
        if len(found) > 1:
            raise InputError(f"{len(found)} columns are named {column!r}; choose by number, counting from 1")
        if found and not isinstance(column, int):
            return found[0]
    if str(column).isdecimal() and 1 <= int(column) <= width:
        return int(column) - 1
    advice = suggestion(column, names[:200]) if names else f"with no header, choose by number, from 1 to {width}"
    raise InputError(f"there is no column {column!r}; {advice}")
