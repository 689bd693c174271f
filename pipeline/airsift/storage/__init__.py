"""Files on any store, through fsspec: locations, retries, redaction and reading."""
