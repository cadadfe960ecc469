"""Progress bars, for a terminal or a notebook."""

import warnings
from typing import Any


def progress_bar(name: str, **options: Any) -> Any:
    """A tqdm bar with these options."""
    with warnings.catch_warnings(action="ignore"):  # that a notebook has no widgets; its bar is then text
        from tqdm.auto import tqdm

    return tqdm(desc=name, **options)
