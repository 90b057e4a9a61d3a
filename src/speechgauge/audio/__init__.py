"""Signals, audio files, resampling, short-time spectra and delay estimation."""
