"""Fetching and reading item pages on Dask workers. It needs the `cluster` extra."""
