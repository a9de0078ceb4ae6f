"""``python -m sigkit.launch`` is the ``sigkit`` command."""

from sigkit.launch.cli import main

main()
