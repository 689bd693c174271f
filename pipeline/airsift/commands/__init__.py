"""The public functions that run a job."""
