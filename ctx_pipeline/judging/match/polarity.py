"""Yes and no."""

import re

from ctx_pipeline.judging.match.question import Question
from ctx_pipeline.judging.match.stance import spelled
from ctx_pipeline.judging.match.terms import Terms
from ctx_pipeline.judging.match.vocabulary import NEGATIONS

_OPENING = re.compile(
    r"(?:(?:most|likely|probably|presumably|typically|generally|usually|answer|:|,) )*"
    r"(?:(?P<yes>yes|yeah|yep|true)|no|nope|false|not(?: really| particularly| at all)?) "
    r"(?:$|[,.;:!(\n-]|(?:i|he|she|it|they|we|you|because|since|but) )"
)
_BOTH = re.compile(r"\b(?:yes|no) (?:(?:or|and|/|,|;|\.|perhaps|maybe) )+(?:yes|no) (?![a-z])")


def says_yes(terms: Terms) -> bool | None:
    """True or False where the text opens with yes or no, and does not give both."""
    words = spelled(terms, 0, 12)
    opening = _OPENING.match(words)
    return bool(opening["yes"]) if opening and not _BOTH.search(words) else None


def affirms(question: Question, answer: Terms) -> bool | None:
    """The answer's yes or no, which may be implied by restating the question as a sentence."""
    if (said := says_yes(answer)) is not None:
        return said
    asked = {term.key for term in question.terms if term.is_content}
    given = {term.key for term in answer if term.is_content}
    is_statement = all(term.key != "?" for term in answer)
    if asked and asked == given and is_statement and not question.is_negative:
        return not any(term.key in NEGATIONS for term in answer)
    return None
