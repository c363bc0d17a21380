import csv
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctx_pipeline.errors import BadInputError
from ctx_pipeline.files.spreadsheet import read_rows, write_csv

FILE = Path("table.csv")


def rows(text: str, **options) -> list[tuple[int, dict[str, str]]]:
    FILE.write_text(text, encoding="utf-8")
    return list(read_rows(FILE, ("script_id", "text"), ("note",), {"body": "text"}, **options))


@pytest.mark.parametrize(
    "text",
    [
        'script_id,text\na,"x, y; z"',
        'script_id;text\r\na;"x, y; z"\r\n;\r\n',
        "script_id\ttext\na\tx, y; z\n",
        'sep=;\nscript_id;text\na;"x, y; z"',
        'Export of text, May\n\nScript ID , TEXT,\n  \n a , "x, y; z",\n',
        'body,other,script_id\n"x, y; z",1,a',
        'script_id,body,text\na,no,"x, y; z"',
        '\ufeffscript_id,text\n\ufeffscript_id,text\na,"x, y; z"',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    assert [row for _, row in rows(text)] == [{"script_id": "a", "text": "x, y; z"}]


def test_a_row_is_known_by_its_first_line():
    found = rows('Title\nscript_id,text,note,Extra\na,"1\n2"\n\nb,3,n,e', others=True)
    assert found == [
        (3, {"script_id": "a", "text": "1\n2", "note": "", "Extra": ""}),
        (6, {"script_id": "b", "text": "3", "note": "n", "Extra": "e"}),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("script_id,words\na,b", r'no column is named "text" \(found: script_id, words\)'),
        ("script_id,text,Text\na,b,c", '2 columns are named "text"'),
        ("script_id,text\na,b, c", "line 2: the row has 3 cells .* in double quotes"),
        ("script_id,text\na,b\nc", "line 3: .* cut short"),
        ('script_id,text\na,"b\nc,d', "line 2: a quote opens and never closes"),
        ('script_id,text\na,"b" c', "line 2: text follows a closing quote"),
        ("", "empty"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(text, cause):
    with pytest.raises(BadInputError, match=cause):
        rows(text)


def test_formulas_become_text_and_numbers_stay_numbers():
    texts = ["=1+1", "+1", "-x", " @a", "\t=a", "plain"]
    write_csv(FILE, pl.DataFrame({"=a": texts, "n": [-1.5] * 6, "list": [["=é"]] * 6}))
    with FILE.open(encoding="utf-8", newline="") as written:
        header, *body = csv.reader(written)
    assert header == ["'=a", "n", "list"]
    assert [row[0] for row in body] == ["'=1+1", "'+1", "'-x", "' @a", "'\t=a", "plain"]
    assert body[0][1:] == ["-1.5", '["=é"]']


@given(st.lists(st.text("=+-@'\",; \né1").map(str.strip), min_size=1))
def test_written_text_reads_back_unchanged(texts):
    write_csv(FILE, pl.DataFrame({"script_id": "a", "text": texts}))
    assert [row["text"] for _, row in read_rows(FILE, ("script_id", "text"))] == texts
