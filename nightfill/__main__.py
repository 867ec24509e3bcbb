"""`python -m nightfill`: the command, where its script is not on the path."""

from nightfill.cli import main

main()
