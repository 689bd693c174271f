"""`airsift run`: commands and their options, kept in a TOML file."""

import contextlib
import os
import re
import tomllib
from collections.abc import Mapping
from typing import Annotated, Any

import typer

from airsift.cli.labelling import SOME_FAILED
from airsift.errors import UsageError

_DECIMAL_COMMA = re.compile(r"^(\d+),(\d{1,2})$")
"""Three digits after the comma may mean thousands, and are left to be refused."""


def run(
    job: Annotated[str, typer.Argument(metavar="JOB.toml")],
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="For each step that can use a cluster.")
    ] = None,
) -> None:
    """Run the commands in a job file. Relative paths start at the file's folder."""
    raise typer.Exit(run_job(job, scheduler=scheduler))


def run_job(job: str | os.PathLike[str], *, scheduler: str | None = None) -> int:
    """`airsift.run`. Returns 0, or 3 if some recordings failed. Every step is checked first."""
    from airsift.storage.locations import Location

    calls = parse_job(job, scheduler=scheduler)
    status = 0
    location = Location.of(job)
    with contextlib.chdir(os.path.dirname(location.path) if location.is_local else "."):
        for call in calls:
            try:
                call.command.invoke(call)
            except typer.Exit as ending:
                if ending.exit_code not in (0, SOME_FAILED):
                    raise
                status = max(status, ending.exit_code)
    return status


def parse_job(job: str | os.PathLike[str], *, scheduler: str | None = None) -> list[Any]:
    """Each step as the command line would have parsed it."""
    from airsift.cli import app
    from airsift.storage.locations import Location, read_bytes

    name = Location.of(job)
    try:
        document = _plain_keys(tomllib.loads(read_bytes(name).decode("utf-8-sig")))
    except ValueError as error:
        raise UsageError(f"{name}: not a TOML file in UTF-8: {error}.") from None
    commands = typer.main.get_group(app).commands
    shared = {key: value for key, value in document.items() if key != "step"}
    steps = document.get("step", [{}])
    if not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
        raise UsageError(f"{name}: each step starts with a line [[step]].")
    calls = []
    for number, step in enumerate(steps, start=1):
        where = f"{name}, step {number}" if "step" in document else str(name)
        calls.append(_parse(commands, shared | _plain_keys(step), scheduler, where))
    return calls


def _plain_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    plain = {_plain(key): value for key, value in table.items()}
    if len(plain) < len(table):
        raise UsageError(f"The job file sets one key twice, among: {', '.join(table)}.")
    return plain


def _word(value: object) -> str:
    return _DECIMAL_COMMA.sub(r"\1.\2", str(value))


def _plain(name: str) -> str:
    return name.strip().lower().lstrip("-").replace("-", "_")


def _parse(
    commands: Mapping[str, Any], step: dict[str, Any], scheduler: str | None, where: str
) -> Any:
    name = str(step.pop("command", "")).strip().lower()
    if name not in commands or name == "run":
        known = ", ".join(sorted(commands.keys() - {"run"}))
        raise UsageError(f'{where}: needs a line such as command = "label". The commands: {known}.')
    command = commands[name]
    by_key = {_plain(key): p for p in command.params for key in (p.name, *p.opts)}
    if scheduler and "scheduler" in by_key:
        step["scheduler"] = scheduler
    options: list[str] = []
    arguments: dict[str, list[str]] = {p.name: [] for p in command.params}
    for key, value in step.items():
        parameter = by_key.get(key) or by_key.get(f"{key}s")
        if parameter is None:
            known = ", ".join(p.name for p in command.params)
            raise UsageError(f"{where}: `{name}` has no option {key!r}. It has: {known}.")
        values = value if isinstance(value, list) else [value]
        if isinstance(value, dict):
            values = [f"{left}={right}" for left, right in value.items()]
        if parameter.param_type_name == "argument":
            arguments[parameter.name] = [str(one) for one in values]
        elif not parameter.is_flag:
            options += [word for one in values for word in (parameter.opts[0], _word(one))]
        elif isinstance(value, bool):
            options += parameter.opts[:1] if value else parameter.secondary_opts[:1]
        else:
            raise UsageError(f"{where}: {key} is true or false, without quotes.")
    words = [*options, "--", *(word for values in arguments.values() for word in values)]
    try:
        return command.make_context(name, words)
    except Exception as error:  # typer does not export the class of its usage errors
        if not hasattr(error, "format_message"):
            raise
        raise UsageError(f"{where}: {error.format_message()}") from None
