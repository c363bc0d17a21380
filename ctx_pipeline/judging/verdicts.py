"""Reads a verdict from a model's reply, whether or not the server honoured the schema."""

import json
import re

from ctx_pipeline.tables import Verdict

_LONGEST_REASON = 500
_VERDICT = r"(partially[ _]correct|partial|incorrect|correct)"
_DRESSING = r"""[\s*_`"']{0,8}"""
# A verdict is whole only before a stop: "correct answer is Paris" and "correct, partial or
# incorrect" give none.
_WHOLE = r"""(?=[*_`"']{0,4}[ \t]{0,4}(?:$|[\n.!;:(}–—-]|,(?!\s*(?:partial|incorrect|correct))))"""
_LABELLED = re.compile(
    rf"\b(?:verdict|grade|judge?ment){_DRESSING}(?::|=|is\b:?){_DRESSING}{_VERDICT}{_WHOLE}", re.I
)
_OPENING = re.compile(rf"{_DRESSING}{_VERDICT}(?![*_]*:){_WHOLE}", re.I)
_FLAT_OBJECT = re.compile(r"\{[^{}]*\}")
_FENCE = re.compile(r"\A```\w*|```\Z")


def read_verdict(reply: str, answer: str) -> tuple[Verdict, str] | None:
    """The verdict and its reason, or None where the reply holds no verdict or several.

    A verdict that the reply only quotes from the judged `answer` does not count.
    """
    text = reply.strip()
    if text.startswith("<think>"):
        text = text.partition("</think>")[2].strip()
    text = _FENCE.sub("", text).strip()
    if whole := _from_json(text):
        return whole
    quotable = _letters(answer)
    found = [
        read
        for part in _FLAT_OBJECT.findall(text)
        if _letters(part) not in quotable and (read := _from_json(part))
    ]
    if not found:
        said = [hit for hit in _LABELLED.finditer(text) if _letters(hit[0]) not in quotable]
        said += filter(None, [_OPENING.match(text)])
        found = [(_verdict(hit[1]), text[:_LONGEST_REASON]) for hit in said]
    return found[-1] if len({verdict for verdict, _ in found}) == 1 else None


def _from_json(text: str) -> tuple[Verdict, str] | None:
    try:
        data = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None
    fields = {key.lower(): value for key, value in data.items()} if isinstance(data, dict) else {}
    word = str(fields.get("verdict")).strip(" .")
    if not re.fullmatch(_VERDICT, word, re.I):
        return None
    reason = fields.get("reason") or fields.get("reasoning") or fields.get("explanation") or ""
    # JSON can spell half a surrogate pair, which no table can store.
    return _verdict(word), str(reason)[:_LONGEST_REASON].encode(errors="replace").decode()


def _verdict(word: str) -> Verdict:
    return Verdict.PARTIAL if word.lower().startswith("partial") else Verdict(word.lower())


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())
