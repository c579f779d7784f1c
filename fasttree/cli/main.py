"""Defines the `fasttree` command, which gathers the subcommands and reports their errors."""

import io
import sys
from typing import Any

import click

from fasttree.cli.evaluate import evaluate
from fasttree.cli.export import export
from fasttree.cli.fit import fit
from fasttree.cli.predict import predict
from fasttree.cli.scan import scan
from fasttree.cli.why import why
from fasttree.cli.working import interruptible
from fasttree.errors import InputError, MissingExtra


class _Commands(click.Group):
    """Turns an error that the user can act on into one message."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # A Windows pipe would refuse Chinese.
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with interruptible():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this one.
        except (InputError, MissingExtra) as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}.") from None
        except MemoryError:
            raise click.ClickException(
                "There is not enough memory. --drop the columns that you can do without."
            ) from None


@click.group(
    cls=_Commands,
    commands=[scan, fit, predict, evaluate, export, why],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="fasttree", prog_name="fasttree")
def main() -> None:
    """Rank a table's columns by what they say about a target, or grow a decision tree.

    FILE is delimited text, JSON, Parquet, xlsx or ARFF, packed or not; - is standard input.

    \b
    Examples:
      fasttree scan melons.csv
      fasttree fit melons.csv -o model.json
      fasttree evaluate model.json held_out.csv
      fasttree predict model.json new.csv -o predicted.csv
      fasttree export model.json -o tree.html
    """
