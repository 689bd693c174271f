"""Training mixtures, made from labelled clips."""
