"""The deterministic judge: no model, no download, and the same verdict every time."""

from ctx_pipeline.judging.match.comparison import Finding, Outcome, compare
from ctx_pipeline.judging.match.declining import declines, judge_abstention
from ctx_pipeline.judging.protocol import Case, Judgment
from ctx_pipeline.tables import Status, Verdict

LONGEST_TEXT = 20_000

_VERDICTS = {
    Outcome.STATED: Verdict.CORRECT,
    Outcome.PART: Verdict.PARTIAL,
    Outcome.OVERLAP: Verdict.PARTIAL,
}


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
    findings = {gold: compare(case.question, gold, case.answer) for gold in case.gold}
    nothing = Finding(Outcome.ABSENT, "There is no gold answer.")
    best = max(findings.values(), key=lambda finding: finding.outcome, default=nothing)
    if best.outcome is Outcome.STATED:
        return Judgment(Verdict.CORRECT, best.reason), []
    if best.outcome is not Outcome.PART and declines(case.answer):
        return Judgment(Verdict.INCORRECT, "The answer declines."), []
    undecided = [
        gold
        for gold, finding in findings.items()
        if finding.outcome in (Outcome.ABSENT, Outcome.OVERLAP)
        and best.outcome is not Outcome.UNCOMMITTED
    ]
    return Judgment(_VERDICTS.get(best.outcome, Verdict.INCORRECT), best.reason), undecided
