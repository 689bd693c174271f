"""From annotations to a fitted model."""
