"""Many rows at once: a table is cut into parts, for files, requests, jobs and Dask."""
