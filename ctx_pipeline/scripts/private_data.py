"""Finds emails, card numbers and phone numbers, however they are spaced."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# Each starts only at the start of a run, and is bounded, so a search is linear in the text.
_EMAIL = re.compile(
    r"(?<![\w.%+-])[\w.%+-]{1,64}(?:'[\w.%+-]{1,64})?(?:@|%40)(?:[\w-]{1,63}\.){1,8}[A-Za-z]{2,24}"
)
_GAP = r"[ .\-\u00a0\u202f\u2010-\u2013]"
_CARD = re.compile(
    rf"(?<![\dA-Za-z])(?<!\d\.)(?=(\d{{13,19}}|\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}"
    rf"|\d{{4}}(?:{_GAP}\d{{4}}){{2}}{_GAP}\d{{1,4}})(?!\d))"
)
_PHONE = re.compile(
    rf"""(?<![\dA-Za-z$€£])(?<!\d[.,])(?:
        \+1{_GAP}?\(?\d{{3}}\)?{_GAP}?\d{{3}}{_GAP}?\d{{4}}
      | (?:\+|00)[1-9]\d{{0,2}}(?:{_GAP}?\(\d{{1,4}}\))?(?:{_GAP}?\d){{6,12}}
      | (?:1{_GAP}?)?(?:\(\d{{3}}\){_GAP}?|\d{{3}}(?:{_GAP}|/))\d{{3}}{_GAP}?\d{{4}}
      | (?:0\d{{1,4}}|\(0\d{{1,4}}\))(?:(?:{_GAP}|/)\d{{2,8}}){{1,4}}
      | 1?[2-9]\d{{9}} | 0\d{{9,11}}
      | [2-9]\d{{4}}{_GAP}\d{{5}}
      | 1[3-9]\d{_GAP}?\d{{4}}{_GAP}?\d{{4}}
      | (?<![\w-])[2-9]\d\d-\d{{4}}(?!-\d)
    )(?![\dA-WYZa-wyz]|[.,]\d)""",
    re.VERBOSE,
)
_DATE = re.compile(r"\d\d?[./ -]\d\d?[./ -](?:19|20)\d\d(?!\d)|\d\d?([./-])\d\d?\1\d\d(?:\s|$)")
_SOME_DIGITS = re.compile(r"\d\D{0,2}\d")


class Span(NamedTuple):
    """A private value in a text. Spellings of one value share their `key`."""

    start: int
    end: int
    kind: str
    key: str


def emails(text: str) -> Iterator[Span]:
    if "@" in text or "%40" in text:
        for found in _EMAIL.finditer(text):
            address = found[0].lstrip(".")
            key = address.casefold().replace("%40", "@")
            yield Span(found.end() - len(address), found.end(), "EMAIL", key)


def cards(text: str) -> Iterator[Span]:
    """Numbers that pass the Luhn check, and any four groups of four, since people mistype."""
    for found in _CARD.finditer(text) if _SOME_DIGITS.search(text) else ():
        digits = _digits(found[1])
        if _passes_luhn(digits) or (len(digits), len(found[1])) == (16, 19):
            yield Span(*found.span(1), "CARD", digits)


def phones(text: str) -> Iterator[Span]:
    """Keyed by their last nine digits, which a country code or a leading 0 does not change."""
    for found in _PHONE.finditer(text) if _SOME_DIGITS.search(text) else ():
        digits = _digits(found[0])
        national = found[0].lstrip("(").startswith("0")
        if not (national and (len(digits) < 9 or _DATE.match(found[0]))):
            yield Span(*found.span(), "PHONE", digits[-9:])


def _digits(text: str) -> str:
    return "".join(str(int(character)) for character in text if character.isdecimal())


def _passes_luhn(digits: str) -> bool:
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(value // 10 + value % 10 for value in doubled) % 10 == 0
