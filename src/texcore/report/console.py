"""The terminal, set up so that nothing printed is read as markup."""

from rich.console import Console


def console(*, stderr: bool = False) -> Console:
    """A console for standard output or error. Piped output is never wrapped or cut to a width."""
    screen = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not screen.is_terminal:
        screen.width = 10_000
    return screen
