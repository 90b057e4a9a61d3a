"""Figures, the HTML page and terminal tables."""
