"""Argument parsing only. Nothing here imports a numerical library at module level."""
