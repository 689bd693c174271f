"""SQL over the tables, and the ready views."""
