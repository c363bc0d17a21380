import io
from pathlib import Path

from ctx_pipeline.cli.main import main


def test_text_that_the_locale_cannot_encode_is_escaped(monkeypatch):
    rows = "script_id,strategy,turn,judgment\none,mémoire,5,CORRECT\n"
    Path("scored.csv").write_text(rows, encoding="utf-8")
    monkeypatch.setattr("sys.stdout", stdout := io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    assert main(["analyze", "scored.csv"]) == 0
    stdout.flush()
    assert b"m\\xe9moire" in stdout.buffer.getvalue()
