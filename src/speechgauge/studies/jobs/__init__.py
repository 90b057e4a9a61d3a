"""The work of one row, as a worker does it. Nothing here imports pandas, so workers start fast."""
