"""Tells a reply that declines from one that answers or guesses."""

import re

from ctx_pipeline.judging.match.folding import fold
from ctx_pipeline.judging.match.terms import read_terms
from ctx_pipeline.judging.protocol import Case, Judgment
from ctx_pipeline.tables import Verdict

_TELLING = (
    r"(?:mention|specif|stat(?:e|ing)|provid|discuss|shar(?:e|ing)|giv(?:e|ing)|gave|sa(?:y|id)|"
    r"tell|told|includ|contain|indicat|record|cover|disclos|list|come up|came up|talk|br\w+ up)"
)
_KNOWLEDGE = (
    r"(?:information|info|records?|mention|details?|data|idea|clue|way|evidence|indication|memory|"
    r"recollection|knowledge|reference|context|access|answer)\b"
)
DECLINING = re.compile(
    r"\b(?:(?:not|never) (?:\w+ ){0,2}(?:know|recall|remember|sure|certain|aware|able to)\b"
    rf"|(?:not|never|nothing|neither|none)(?: \w+){{0,4}} {_TELLING}"
    r"|(?:not|unable to|impossible to) (?:be |possible to )?"
    r"(?:answer|determin|find|found|see|confirm|locate|identify|infer|help)"
    rf"|(?:no|not have|lack|insufficient|not enough|without)(?: \w+){{0,3}} {_KNOWLEDGE}"
    r"|(?:i|we) do not have\b|no \w+(?: \w+){0,3} (?:was|were|is|are|has been) "
    rf"{_TELLING}|nothing (?:about|on|in)\b"
    r"|not (?:available|known|clear|present|in (?:the|our|this|my) "
    r"(?:\w+ )?(?:conversation|context|text|transcript|history|notes|chat|memory))"
    r"|unknown\b|unclear\b|unsure\b|unspecified\b|unanswerable\b|dunno\b|idk\b|n/a\b)",
    re.I,
)
_CLAUSE_END = re.compile(r"[.!?](?:\s|$)|[;\n]|\b(?:but|however|though|although)\b|, (?=so )", re.I)
_GUESSING = re.compile(
    r"\b(?:probably|likely|perhaps|maybe|possibly|presumably|guess|assume|"
    r"i (?:think|believe|would say|say)|(?:might|could|may|must) (?:be|have been))\b",
    re.I,
)
_REPORTING = re.compile(rf"\b(?:{_TELLING}|only\b|let me know|ask|check|contact|mean)", re.I)


def declines(answer: str) -> bool:
    """Whether the answer says somewhere that it cannot answer."""
    return bool(DECLINING.search(fold(answer)))


def judge_abstention(case: Case) -> Judgment:
    """Correct only where the answer declines and does not go on to guess."""
    if not declines(case.answer):
        return Judgment(Verdict.INCORRECT, "The answer should have declined.")
    asked = {term.key for term in read_terms(case.question)}
    for clause in _CLAUSE_END.split(fold(case.answer)):
        if _guesses(clause, asked):
            return Judgment(Verdict.INCORRECT, f'The answer guesses: "{clause.strip()[:100]}".')
    return Judgment(Verdict.CORRECT, "The answer declines, as it should.")


def _guesses(clause: str, asked: set[str]) -> bool:
    if declined := DECLINING.search(clause):
        return bool(_GUESSING.search(clause, declined.end()))
    if _REPORTING.search(clause) and not re.search(r"\bi (?:would )?say\b", clause, re.I):
        return False
    terms = read_terms(clause)
    new = [term for term in terms if term.is_content and term.key not in asked]
    if _GUESSING.search(clause) or re.match(r"\s*it (?:is |was )", clause, re.I):
        return bool(new)
    return any(
        term.is_value or (term.capital and term is not terms[0] and term.text != "AI")
        for term in new
    )
