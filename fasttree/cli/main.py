"""The `fasttree` command."""

import io
import sys
import warnings
from typing import Any

import click

from fasttree.cli.fit import fit
from fasttree.cli.scan import scan
from fasttree.cli.table import notify
from fasttree.errors import InputError


class _Commands(click.Group):
    """Turns the library's errors and warnings into one line each."""

    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8")  # a Windows pipe would refuse Chinese
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: notify(str(message))
            try:
                return super().invoke(ctx)
            except InputError as error:
                raise click.ClickException(str(error)) from None


@click.group(
    cls=_Commands, commands=[scan, fit], context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="fasttree", prog_name="fasttree")
def main() -> None:
    """Rank a table's columns by what they say about a target, or grow a decision tree.

    \b
    Examples:
      fasttree scan melons.csv
      fasttree fit melons.csv --algorithm id3
    """
