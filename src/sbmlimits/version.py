"""The release, which every stored result records."""

__version__ = "0.2.0"
