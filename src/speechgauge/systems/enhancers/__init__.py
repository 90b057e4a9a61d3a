"""Noise reducers whose gains we can see."""
