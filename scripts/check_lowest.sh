#!/usr/bin/env bash
# Run the tests with the oldest Python and libraries that pyproject.toml allows. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# By itself, uv would pass over a minimum that cannot be met. Held to each minimum's own series, it fails instead.
sed -n '/^dependencies = \[/,/^\]/s/^ *"\([a-z-]*\)>=\([0-9.]*\).*/\1==\2.*/p' pyproject.toml > "$scratch/series.txt"
python=$(sed -n 's/^requires-python = ">=\(.*\)"/\1/p' pyproject.toml)
uv venv --quiet --python "$python" "$scratch/venv"
export VIRTUAL_ENV="$scratch/venv" PATH="$scratch/venv/bin:$PATH"
uv pip compile --quiet --resolution lowest-direct --constraints "$scratch/series.txt" pyproject.toml \
    --output-file "$scratch/lowest.txt"
uv pip install --quiet --constraints "$scratch/lowest.txt" --editable . --group test
pytest "$@"
