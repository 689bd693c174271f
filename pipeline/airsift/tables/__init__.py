"""OUT and nothing else: the schemas, parts, commits, and what is done."""
