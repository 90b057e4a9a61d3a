"""What each kind of result shows: one module per kind, with a function ``page(result)``."""
