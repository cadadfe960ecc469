#!/usr/bin/env bash
# Run the tests with the oldest libraries that pyproject.toml allows, unless `uv run pytest` has just those.
# Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

sed -n '/^dependencies = \[/,/^\]/s/^ *"\([a-z-]*\)>=\([0-9.]*\).*/\1==\2/p' pyproject.toml > "$scratch/lowest.txt"
uv sync --quiet --inexact
uv pip freeze --python .venv > "$scratch/installed.txt"
if ! grep --invert-match --line-regexp --fixed-strings --file "$scratch/installed.txt" "$scratch/lowest.txt"; then
    echo "The usual environment has the lowest version of every library."
    exit
fi

uv venv --quiet "$scratch/venv"
export VIRTUAL_ENV="$scratch/venv" PATH="$scratch/venv/bin:$PATH"
uv pip install --quiet --constraints "$scratch/lowest.txt" --editable ".[slurm]" --group test
pytest "$@"
