"""The command line: one module per command, each loading the numerical stack only when it runs."""
