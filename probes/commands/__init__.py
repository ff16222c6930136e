"""The `probes` command: one file a subcommand."""

from probes.commands.dispatch import main

__all__ = ["main"]
