"""Executors that run work in local processes or on a Dask cluster."""
