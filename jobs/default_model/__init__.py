"""The job that makes the shipped `default` and `large` models: see docs/model-card.md."""
