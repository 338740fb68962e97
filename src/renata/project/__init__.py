"""The project that `renata init` writes."""
