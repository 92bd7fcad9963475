"""The `texcore` command: one module a subcommand."""

import sys
from importlib import import_module

import typer

from texcore._core.escape import printable

COMMANDS = ("list", "extract", "evaluate", "fit", "predict", "map")


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Texture recognition under changes of scale and light.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(lambda: None)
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
