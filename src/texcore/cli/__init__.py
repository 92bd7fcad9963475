"""The `texcore` command: one module a subcommand."""

import sys
from importlib import import_module
from typing import Annotated

import typer

import texcore
from texcore._core.escape import printable

COMMANDS = ("list", "extract", "evaluate", "fit", "predict", "similar", "segment", "inspect", "map")


def _before_any_command(
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version:
        print(f"texcore {texcore.__version__}")
        raise typer.Exit


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Texture recognition under changes of scale and light.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback(invoke_without_command=True)(_before_any_command)
    for name in COMMANDS:
        app.command(name)(import_module(f"{__name__}.{name}").command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run the command line. It always ends in SystemExit; a user's mistake is one line and status 1."""
    try:
        build_app()(arguments, prog_name="texcore")
    except (ValueError, TypeError, OSError, MemoryError) as error:
        print(f"texcore: {printable(str(error) or type(error).__name__)}", file=sys.stderr)
        raise SystemExit(1) from None
