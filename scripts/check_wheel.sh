#!/usr/bin/env bash
# Install the package outside the checkout, read-only, and run the example in a folder with a space in its name.
#   scripts/check_wheel.sh [PYTHON_VERSION] [REQUIREMENT]     the default requirement is a wheel built from here
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
cd "$scratch"

[ $# -ge 2 ] || uv build --quiet --out-dir dist "$checkout"
uv venv --quiet ${1:+--python "$1"} "an install"
# Copies, so that making them read-only leaves uv's cache alone; wheels only, so that no compiler is needed.
uv pip install --quiet --python "an install" --link-mode copy --only-binary numba,llvmlite,numpy,scipy,pandas,pyarrow "${2:-$(ls dist/*.whl)}"
"an install/bin/python" -c "import snakemake.cli, numba, pandas, matplotlib.figure, scipy.optimize"
chmod -R a-w "an install"
# Root ignores permissions, so also see that the package's folder is untouched.
package=$(echo "$scratch/an install"/lib/python*/site-packages/sbmlimits)
listing() { find "$package" -type f ! -name '*.pyc' -printf '%p %T@\n' | sort; }
before=$(listing)

export PATH="$scratch/an install/bin:$PATH" XDG_CACHE_HOME="$scratch/cache"
sbmlimits init "my sweep"
cd "my sweep"
sbmlimits run > log 2>&1 || { cat log; exit 1; }
test -s results/predicted/figure.pdf
test -s results/checked/table.parquet
test "$before" = "$(listing)"
echo "The installed package works on $(python --version)."
