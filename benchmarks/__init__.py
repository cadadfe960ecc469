"""Side-by-side timings. `uv run --group benchmarks python -m benchmarks [NAME ...]` runs them and updates the docs."""
