"""Predictions. No graph is ever touched here."""
