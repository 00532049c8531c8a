"""Show a link to a backup."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape

from warmcache.report.markup import COLOURS, Shown, panel

LINK_START = "data:application/zip;base64,"


def address_holding(content: bytes) -> str:
    """Return a URL that contains the data. It works behind any hub or proxy, and needs no file."""
    return LINK_START + b64encode(content).decode()


def show_download(name: str, address: str, summary: str, notes: Sequence[str]) -> Shown:
    summary = f"{summary}, as last saved"
    link = (
        f'<a download="{escape(name)}" href="{address}"><b><u>Download {escape(name)}</u></b></a>'
    )
    warnings = "".join(panel(escape(note), COLOURS["compiled"]) for note in notes)
    return Shown(
        "\n".join([f"A link to download {name}, with {summary}.", *notes]),
        panel(f"{link}: {escape(summary)}.") + warnings,
    )
