import pytest

from harness.common.formats.text import as_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("text", ["", "a", 'x = "é"\n', "# M\u00fcller\u2019s \u20ac\n", "\x1b[31mError\x1b[0m \u00b0"])
def test_short_texts_in_each_encoding(text, encoding):
    assert as_text(text.replace("\n", "\r\n").replace(" ", "\u00a0").encode(encoding)) == text


def test_a_stray_byte_does_not_spoil_the_rest():
    assert as_text("✓ ".encode() + b"caf\xe9") == "✓ café"
