"""Answers from the output tables: evaluate, query, export, report, status."""
