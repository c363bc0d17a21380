import gzip
import os
from pathlib import Path

import pytest

from ctx_pipeline.errors import BadInputError
from ctx_pipeline.files.text import read_text

TEXT = "José’s café — 5 €\nnaïve\n"


def read(data: bytes, **options) -> str:
    Path("file").write_bytes(data)
    return read_text(Path("file"), **options)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_text_reads_the_same_however_it_was_saved(encoding, line_end, pack):
    assert read(pack(TEXT.replace("\n", line_end).encode(encoding))) == TEXT


def test_accents_are_composed():
    assert read("Jose\u0301".encode()) == "Jos\u00e9"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Привет", "cp1251"),
        ("こんにちは", "shift_jis"),
        ("你好", "gbk"),
        ("café", "mac_roman"),
        ("café", "cp850"),
        ("Wałęsa", "cp1250"),
    ],
)
def test_another_code_page_is_refused_rather_than_garbled(text, encoding):
    with pytest.raises(BadInputError, match=r"line 2: .* save the file as UTF-8"):
        read(f"first\n{text} here\n".encode(encoding))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("é, ".encode() + "é ok".encode("cp1252"), "not valid UTF-8"),
        ("é and 你".encode()[:-1], "cut short"),
        (bytes(range(256)) * 4, "binary"),
        (bytes(1000), "binary"),
        (b"PK\x03\x04rest", "save the sheet as CSV"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (gzip.compress(TEXT.encode() * 99)[:-12], "gzip data is damaged or cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_text_is_refused_with_its_cause(data, cause):
    with pytest.raises(BadInputError, match=cause):
        read(data)


def test_the_size_limit_applies_after_unpacking():
    with pytest.raises(BadInputError, match="limit of 1 MB"):
        read(gzip.compress(b"a" * 1_000_001), limit=1_000_000)


def test_a_gzip_bomb_is_refused():
    with pytest.raises(BadInputError, match="expands over 200 times"):
        read(gzip.compress(b" " * 10_000_000) * 20)


def test_a_missing_file_a_folder_and_a_pipe_are_named():
    os.mkfifo("pipe")
    for name, cause in {"gone": "no such file", ".": "a folder", "pipe": "a pipe"}.items():
        with pytest.raises(BadInputError, match=cause):
            read_text(Path(name))
