"""LongMemEval: each question has its own history of dated sessions."""

from typing import Any

from ctx_pipeline.scripts.quality.findings import quoted
from ctx_pipeline.scripts.readers.dates import year_first
from ctx_pipeline.scripts.readers.draft import Draft, as_flag, as_id, as_text, listed
from ctx_pipeline.scripts.readers.own import probe_fields


def read_longmemeval(record: dict[str, Any], where: str) -> Draft:
    """Sessions are put in date order and numbered. Their own ids would give the answer away."""
    name = as_id(record.get("question_id"))
    draft = Draft(where, {"id": name})
    turns: list[dict[str, Any]] = []
    evidence = []
    for number, (date, session) in enumerate(_in_date_order(draft, record), 1):
        for place, entry in enumerate(draft.mappings(session, "haystack_sessions"), 1):
            turn = f"S{number}:{place}"
            if entry.get("content") is None:
                draft.refuse('"content" is missing', f"turn {turn}")
            role = draft.role(entry.get("role"), turn)
            content = as_text(entry["content"])
            turns.append({"id": turn, "role": role, "content": content, "date": date})
            if entry.get("has_answer") and as_flag(entry["has_answer"]):
                evidence.append(turn)
    sessions = set(map(str, listed(record.get("haystack_session_ids"))))
    if lost := sum(
        str(cited) not in sessions for cited in listed(record.get("answer_session_ids"))
    ):
        message = f"{lost} of the answer's sessions are not in the history"
        draft.note("warning", "dangling_evidence", message, probe_id="P1")
    abstain = str(name).endswith("_abs")
    probe = {
        "id": "P1",
        "question": record.get("question"),
        "gold": None if abstain else record.get("answer"),
        "abstain": abstain,
        "evidence": None if abstain else evidence,
        "category": record.get("question_type"),
        "date": record.get("question_date"),
    }
    draft.fields |= {"turns": turns, "probes": [probe_fields(probe)]}
    return draft


def _in_date_order(draft: Draft, record: dict[str, Any]) -> list[tuple[str, Any]]:
    sessions, dates = record["haystack_sessions"], listed(record.get("haystack_dates"))
    if not isinstance(sessions, list):
        draft.refuse('"haystack_sessions" must be a list')
    if len(dates) != len(sessions):
        draft.refuse(f"there are {len(sessions)} haystack_sessions but {len(dates)} haystack_dates")
    for date in dates:
        if year_first(date) is None:
            draft.refuse(
                f"the date {quoted(str(date))} cannot be put in order; "
                "write it year first, as in 2023/05/25 (Thu) 20:21"
            )
    return sorted(zip(dates, sessions, strict=True), key=lambda pair: year_first(pair[0]) or ())
