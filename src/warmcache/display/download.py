"""A link that holds its file, so that it works behind any hub or proxy."""

from base64 import b64encode
from html import escape

from warmcache.display.markup import Shown, panel


def show_download(name: str, content: bytes, summary: str) -> Shown:
    address = f"data:application/zip;base64,{b64encode(content).decode()}"
    link = (
        f'<a download="{escape(name)}" href="{address}"><b><u>Download {escape(name)}</u></b></a>'
    )
    return Shown(
        f"A link to download {name}, with {summary}.", panel(f"{link}: {escape(summary)}.")
    )
