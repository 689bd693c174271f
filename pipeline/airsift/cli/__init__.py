"""The command line. Each command is a thin wrapper over the Python function of the same name."""

import logging
import os
import sys
from typing import Annotated

import typer

from airsift.cli import jobs, labelling, models, results
from airsift.cli.process import Program, WithoutPandas, stop_on_sigterm
from airsift.errors import AirsiftError, UsageError

app = typer.Typer(
    help="Label broadcast audio as speech, music, both, noise or silence.",
    cls=Program,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would print local variables, credentials among them
    rich_markup_mode=None,
)
for _command in (
    labelling.label,
    labelling.demo,
    labelling.status,
    labelling.forget,
    results.query,
    results.export,
    results.report,
    models.train,
    models.evaluate,
    models.describe,
    labelling.relabel,
    jobs.run,
):
    app.command()(_command)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    if version:
        from importlib import metadata

        print("airsift", metadata.version("airsift"))
        raise typer.Exit


def main() -> None:
    log = logging.getLogger("airsift")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    if sys.argv[1:2] in (["label"], ["relabel"], ["demo"]):
        sys.meta_path.insert(0, WithoutPandas())
        # Arrow's own allocator keeps some 40 MiB that writing a part has freed.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    stop_on_sigterm()
    try:
        app(prog_name="airsift")
    except AirsiftError as error:
        log.error("airsift: %s", error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
