"""Files as people save them, brought to one form."""

import codecs

_ENCODINGS = ["ascii", "utf_8", "latin_1", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_RANKS = {"ascii": 0, "utf_8": 0, "latin_1": 1}
"""Among readings that fit. The library ranks by likeness to prose, which source code has little of."""
_SAMPLE = 32
_MESS_OF_WIDE_CHARACTERS = 3.75
"""UTF-16 that is read byte by byte is half NULs, and scores 4. No text comes near that."""


def decode(data: bytes) -> str:
    """The text of a file, with LF line ends. Of a binary file, something that holds a NUL."""
    try:
        text = _detected(data) if b"\0" in data else data.removeprefix(codecs.BOM_UTF8).decode()
    except UnicodeDecodeError:
        text = _detected(data)
    # Padding, or the end mark of DOS. A file of nothing else is no text.
    text = text.rstrip("\0\x1a") or text
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _detected(data: bytes) -> str:
    from charset_normalizer import from_bytes

    matches = from_bytes(
        data.removeprefix(codecs.BOM_UTF8),
        steps=1,
        chunk_size=_SAMPLE,
        threshold=_MESS_OF_WIDE_CHARACTERS,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    )
    readings = (reading for match in matches for reading in (match, *match.submatch))
    return str(min(readings, key=lambda reading: _RANKS.get(reading.encoding, len(_RANKS)), default="\0"))
