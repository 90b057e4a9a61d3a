"""Splitting an output into its speech and its noise."""
