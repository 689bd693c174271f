"""Jobs: the only code that knows Dask."""
