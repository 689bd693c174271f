"""What the user hands in: recordings, manifests, path patterns, dates and annotations."""
