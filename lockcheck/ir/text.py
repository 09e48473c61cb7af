"""Files as people save them, brought to one form."""

import codecs

_STRAY_BYTES = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}


def normalise(data: bytes) -> bytes:
    """UTF-8 with LF line ends and no byte order mark. Bytes that are no UTF-8 are read as Latin-1."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        data = data.decode("utf-32", "replace").encode()
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode()
    elif b"\0" in data[:2] and (encoding := _unmarked_utf16(data)):
        data = data.decode(encoding, "replace").encode()
    elif not data.isascii():
        data = data.removeprefix(codecs.BOM_UTF8)
        try:
            data.decode()
        except UnicodeDecodeError:
            data = data.decode(errors="surrogateescape").translate(_STRAY_BYTES).encode()
    if data.endswith((b"\0", b"\x1a")):
        # Padding, or the end mark of DOS. A file of nothing else is no text.
        data = data.rstrip(b"\0\x1a") or data
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data


def decode(data: bytes) -> str:
    """The text of a file. Split it at "\\n" alone to get the lines that findings count."""
    return normalise(data).decode()


def _unmarked_utf16(data: bytes) -> str | None:
    sample = data[:4096]
    for encoding, high, low in (("utf-16-le", sample[1::2], sample[::2]), ("utf-16-be", sample[::2], sample[1::2])):
        if high.count(0) > 0.9 * len(high) and 0 not in low:
            return encoding
    return None
