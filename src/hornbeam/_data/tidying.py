"""How the command cleans text, which the exports of its models have to repeat."""

import unicodedata

SPACES = " \xa0\u202f"
"""Inside a text, each of these is a plain space."""
PADDING = SPACES + (
    "\0\t\n\v\f\r\x1c\x1d\x1e\x1f\x85\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008"
    "\u2009\u200a\u200b\u2028\u2029\u205f\u3000\ufeff"
)
"""At the ends of a text, these do not count."""


def tidy(text: str) -> str:
    """Text without the differences that nobody can see."""
    text = text.strip(PADDING).replace("\xa0", " ").replace("\u202f", " ")
    return unicodedata.normalize("NFC", text)
