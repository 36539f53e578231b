"""`python -m strew bench`."""
