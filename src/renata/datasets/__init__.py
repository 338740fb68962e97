"""Sources and readers: each ends in one table of rows, plus one packed image array."""
