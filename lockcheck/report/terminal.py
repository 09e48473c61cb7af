"""Text that is safe to show on a terminal, and its colours."""

from lockcheck.ir.results import Severity

BOLD = "1"
BLUE = "1;34"
SEVERITY_STYLES = {Severity.ERROR: "1;31", Severity.WARNING: "1;33", Severity.NOTE: "1;36"}


def paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if colour and text else text


def printable(text: str) -> str:
    """One line of text, with control characters, direction overrides and undecodable bytes spelt out."""
    return text if text.isprintable() else "".join(map(_spell, text))


def width(text: str) -> int:
    """The cells that printable text takes."""
    if text.isascii():
        return len(text)  # Which spares most runs the import.
    from rich.cells import cell_len

    return cell_len(text)


def _spell(character: str) -> str:
    from unicodedata import category

    if character.isprintable() or category(character) == "Zs":
        return character
    if "\udc80" <= character <= "\udcff":
        # Python's stand-in for a byte of a file name that is no UTF-8.
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character.encode("unicode_escape").decode()
