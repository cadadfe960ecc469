"""The one exception for a user's mistake."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and the place, and is shown without a traceback."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place`, such as a file's name, before the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def suggestion(word: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, or else all of them."""
    options = list(known)
    nearest = get_close_matches(str(word).lower(), options, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from: {', '.join(options)}"
