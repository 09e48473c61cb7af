"""Bytes become the text that was saved, however little of it there is to go by."""

import gzip

import pytest

from lockcheck.sources.text import decode

SHAPES = ["{}", "//{}\n", "/* {} */\nint x;\n", "# {}\n", "/*!*!*!*/ int {};", "int x;\n" * 900 + "/* {} */"]
LATIN = ["é", "Jürgen", "©", "ßÆ", "± 5 °C", "ÀÉÎÕÜ", "µs"]
OTHERS = ["中", "日本語のコメント", "Привет", "═══╗", "😀", "→ ★", "שלום", "a\u200bb", "coding: latin-1 é"]


@pytest.mark.parametrize("shape", SHAPES, ids=range(len(SHAPES)))
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "latin-1"])
def test_text_comes_back(shape, encoding):
    texts = [shape.format(word) for word in (LATIN if encoding == "latin-1" else LATIN + OTHERS)]
    assert [decode(text.encode(encoding)) for text in texts] == texts


def test_line_ends_and_padding():
    assert decode(b"a\r\nb\rc\n\x1a\0\0") == "a\nb\nc\n"
    assert decode(b"") == ""


@pytest.mark.parametrize(
    "data", [bytes(64), bytes(64) + b"int x;", b"int x;\0int y;", gzip.compress(b"int x;", mtime=0)]
)
def test_a_binary_file_keeps_a_nul(data):
    assert "\0" in decode(data)
