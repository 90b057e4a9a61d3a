"""One module per user task. Each returns a result that holds DataFrames."""
