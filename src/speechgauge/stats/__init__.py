"""Mappings, intervals and tests."""
