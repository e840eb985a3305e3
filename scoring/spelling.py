"""One form for text that differs only in how it was typed."""

import unicodedata


def plain(text: str) -> str:
    """With accents composed, and with the apostrophe that a word processor curls made straight."""
    return unicodedata.normalize("NFC", text).replace("\u2019", "'").replace("\u2018", "'")


def caseless(text: str) -> str:
    """The form in which names and words are compared when letter case does not count."""
    return plain(text.casefold())
