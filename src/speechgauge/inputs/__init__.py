"""Corpora, tables, settings files and drive logs, as users bring them."""
