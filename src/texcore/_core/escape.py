"""Keeping users' text as text in a terminal and in a spreadsheet."""


def printable(text: object) -> str:
    """Text with control characters spelled out, so that a terminal shows them and does not obey them."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def csv_cell(text: object) -> str:
    """Text that a spreadsheet will not run: what would start a formula gets a leading apostrophe."""
    cell = str(text)
    if not cell.lstrip().startswith(("=", "+", "-", "@")) and not cell.startswith(("\t", "\r")):
        return cell
    return cell if cell.lstrip("+-").replace(".", "", 1).isdecimal() else f"'{cell}"
