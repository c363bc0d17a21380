import csv
import json
from pathlib import Path

import pytest

from ctx_pipeline.cli.main import main
from ctx_pipeline.files.spreadsheet import write_csv
from ctx_pipeline_tests.support.judged import judged
from ctx_pipeline_tests.support.loopback import Fault

ROWS = [("B7", True), ("gate b7", True), ("the seventh", True), ("B9", False)]


@pytest.fixture
def labels():
    lines = (
        json.dumps({"question": "Which gate?", "gold": ["B7"], "answer": answer, "correct": label})
        for answer, label in ROWS
    )
    Path("labels.jsonl").write_text("\n".join(lines))
    return "labels.jsonl"


def test_json_holds_the_measures(labels, capsys):
    assert main(["calibrate", labels, "--judge", "match", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    names = ("n", "agreement", "kappa", "false_accept", "false_reject")
    assert [result[name] for name in names] == pytest.approx([4, 0.75, 0.5, 0, 1 / 3])


def test_the_text_names_the_judge_and_the_counts(labels, capsys):
    assert main(["calibrate", labels, "--judge", "match"]) == 0
    out = capsys.readouterr().out
    assert out.startswith("Judge match: 4 labelled answers")
    assert "1 of 3 right answers" in out


def test_a_hosted_judge_is_asked_for_a_structured_verdict_once(labels, server, capsys):
    arguments = ["calibrate", labels, "--judge", "openai/judge", "--limit", "3", "--json"]
    server.respond = lambda call: '{"reason": "Fine.", "verdict": "correct"}'
    assert main(arguments) == main(arguments) == 0
    assert len(server.calls) == 3
    assert server.calls[0].body["response_format"]["type"] == "json_schema"
    assert json.loads(capsys.readouterr().out.splitlines()[1])["false_reject"] == 0


@pytest.mark.parametrize("reply", ["Who can say?", Fault(401, "bad key")])
def test_a_judge_that_gives_no_verdict_fails_the_command(labels, server, reply):
    server.respond = lambda call: reply
    assert main(["calibrate", labels, "--judge", "openai/judge"]) == 1


def test_the_cost_cap_stops_the_calls(labels, server, capsys):
    Path("benchmark.yaml").write_text(
        "judge: openai/judge\nmodels: {openai/judge: {price: {input: 1000, output: 1000}}}"
    )
    server.respond = lambda call: "Correct."
    assert main(["calibrate", labels, "--benchmark", "benchmark.yaml", "--max-cost", "0.01"]) == 1
    assert server.calls == []
    assert "0.01" in capsys.readouterr().err


def test_an_exported_sample_is_blind_and_can_be_fed_back(capsys):
    answers = ["gold 0", '=HYPERLINK("x")', "line one\nline two", "never asked"]
    judgments = judged({"full": "100e", "rag": "100e"}, answer=lambda _, __, probe: answers[probe])
    write_csv(Path("run/judgments.csv"), judgments)
    Path("run/manifest.json").write_text('{"format_version": 1}')
    assert main(["calibrate", "--export", "run", "--out", "sample.csv"]) == 0
    with Path("sample.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["question", "gold", "abstain", "answer", "correct"]
    assert {row["answer"] for row in rows} == {"gold 0", f"'{answers[1]}", answers[2]}

    with Path("sample.csv").open("w", encoding="cp1252", newline="") as file:
        sheet = csv.DictWriter(file, rows[0], delimiter=";")
        sheet.writeheader()
        sheet.writerows(row | {"correct": "Y" if "gold" in row["answer"] else "n"} for row in rows)
    capsys.readouterr()
    assert main(["calibrate", "sample.csv", "--judge", "match", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["n"], result["agreement"]) == (3, 1)
    assert main(["calibrate", "--export", "run", "--out", "sample.csv"]) == 2


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["missing.jsonl"],
        ["missing.json"],
        ["labels.jsonl", "--judge", "mach"],
        ["labels.jsonl", "--judge", "nobody/model"],
        ["labels.jsonl", "--out", "a.csv"],
        ["labels.jsonl", "--export", "."],
        ["--export", "."],
    ],
)
def test_bad_input_exits_with_2(labels, arguments, capsys):
    assert main(["calibrate", *arguments]) == 2
    assert capsys.readouterr().err.startswith("Error: ")
