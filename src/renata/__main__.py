"""`python -m renata` is the `renata` command."""

from renata.cli import main

main()
