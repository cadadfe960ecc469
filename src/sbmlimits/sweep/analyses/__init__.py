"""One module per analysis, each defining ANALYSIS."""
