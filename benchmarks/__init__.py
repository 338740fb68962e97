"""Speed beside the alternatives. docs/speed.md gives the method and the figures."""
