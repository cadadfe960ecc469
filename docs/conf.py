"""Settings of the documentation site: uv run --group docs sphinx-build docs site"""

import re
from typing import Any

import sbmlimits

project, release = "sbmlimits", sbmlimits.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_title, html_show_copyright = "furo", f"sbmlimits {release}", False
myst_enable_extensions, myst_heading_anchors = ["html_image"], 4
default_role = "code"
autodoc_default_options = {"members": True}
autodoc_member_order, autodoc_typehints = "bysource", "none"  # ArrayLike alone would fill three lines
napoleon_google_docstring = napoleon_use_param = napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]


def _formulas_as_written(app: Any, what: str, name: str, thing: Any, options: Any, lines: list[str]) -> None:
    """In a docstring, an indented paragraph after a plain one is a formula, whose * and | are no markup."""
    lines[:] = re.sub(r"(?m)^(\S.*\n\n)(?=    \S)", r"\1::\n\n", "\n".join(lines)).split("\n")


def _readme_as_front_page(app: Any, name: str, source: list[str]) -> None:
    if name == "index":
        readme = (app.srcdir.parent / "README.md").read_text()
        source[0] = re.sub(r'(\]\(|src=")docs/', r"\1", readme) + "\n" + source[0]


def setup(app: Any) -> None:
    app.connect("source-read", _readme_as_front_page)
    app.connect("autodoc-process-docstring", _formulas_as_written, priority=400)  # before napoleon
