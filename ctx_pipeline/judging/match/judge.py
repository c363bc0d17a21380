"""The deterministic judge: no model, no download, and the same verdict every time."""

from ctx_pipeline.judging.match.comparison import Comparison, Finding, Outcome
from ctx_pipeline.judging.match.declining import declines, judge_abstention
from ctx_pipeline.judging.match.gold import read_gold
from ctx_pipeline.judging.match.question import read_question
from ctx_pipeline.judging.match.terms import read_terms
from ctx_pipeline.judging.protocol import Case, Judgment
from ctx_pipeline.tables import Status, Verdict

LONGEST_TEXT = 20_000

_PARTIAL = (Outcome.PART, Outcome.OVERLAP)
_OPEN_TO_PARAPHRASE = (Outcome.ABSENT, Outcome.OVERLAP)


class MatchJudge:
    """Looks for a gold answer's values, names and words, and checks that the answer means them."""

    name = "match"

    async def judge(self, case: Case) -> Judgment:
        return match(case)[0]


def match(case: Case) -> tuple[Judgment, list[str]]:
    """The judgment, and the gold answers of which the answer could still be a paraphrase."""
    if max(map(len, (case.question, case.answer, *case.gold))) > LONGEST_TEXT:
        reason = f"match reads texts of up to {LONGEST_TEXT:,} characters."
        return Judgment(None, reason, Status.JUDGE_ERROR), []
    if case.abstain:
        return judge_abstention(case), []
    findings = _findings(case)
    nothing = Finding(Outcome.LACKING, "There is no gold answer.")
    best = max(findings.values(), key=lambda finding: finding.outcome, default=nothing)
    if best.outcome is Outcome.STATED:
        return Judgment(Verdict.CORRECT, best.reason), []
    if best.outcome is Outcome.UNCOMMITTED:
        return Judgment(Verdict.INCORRECT, best.reason), []
    if best.outcome is not Outcome.PART and declines(case.answer):
        return Judgment(Verdict.INCORRECT, "The answer declines."), []
    verdict = Verdict.PARTIAL if best.outcome in _PARTIAL else Verdict.INCORRECT
    undecided = [gold for gold, found in findings.items() if found.outcome in _OPEN_TO_PARAPHRASE]
    return Judgment(verdict, best.reason), undecided


def _findings(case: Case) -> dict[str, Finding]:
    question, answer = read_question(case.question), read_terms(case.answer)
    keys = {gold: {term.key for term in read_terms(gold) if term.is_content} for gold in case.gold}
    all_keys = set().union(*keys.values())
    findings = {
        gold: max(
            (Comparison(question, form, answer, all_keys).finding() for form in forms),
            key=lambda finding: finding.outcome,
        )
        for gold in case.gold
        for forms in [read_gold(case.question, gold)]
    }
    # With "Ilse Varnhagen" and "Varnhagen" both accepted, "Greta Varnhagen" is still wrong.
    for long, finding in list(findings.items()):
        if finding.outcome is Outcome.DIFFERENT and len(keys[long]) <= 3:
            findings |= {short: finding for short in case.gold if set() < keys[short] < keys[long]}
    return findings
