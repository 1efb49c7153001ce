"""The commands, gathered."""

from typing import Annotated

import typer

from .advise import BeforeTakesMany, advise
from .extension import jar, settings
from .groups import with_groups
from .inspect import sizes, topology
from .options import SizesOnce, flag
from .plan import compare, plan
from .run import run
from .simulate import simulate
from .submit import SubmitCommand, submit

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (settings, jar, advise, run, plan, compare, simulate, topology, sizes):
    app.command(cls=BeforeTakesMany if command is advise else SizesOnce)(with_groups(command))
# All that follows the first argument belongs to spark-submit.
_stop_at_argument = {"allow_interspersed_args": False}
app.command(cls=SubmitCommand, context_settings=_stop_at_argument)(with_groups(submit))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("aggplan", version("aggplan"))
        raise typer.Exit


@app.callback()
def _aggplan(
    version: Annotated[
        bool,
        flag("--version", callback=_print_version, is_eager=True, help="Print the version."),
    ] = False,
) -> None:
    """Plan where a job merges its partial results, so that fewer bytes cross slow links."""
