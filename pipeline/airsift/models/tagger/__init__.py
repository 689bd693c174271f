"""A classifier of the user's own classes, over a net's embeddings."""
