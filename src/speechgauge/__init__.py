"""Measure speech quality, and say why it changed."""
