"""python -m soundly."""

from .cli.main import main

main()
