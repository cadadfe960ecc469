"""Algorithms on one graph."""
