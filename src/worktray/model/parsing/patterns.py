"""The two small languages in filters: wildcards and tag filters."""

import re
from enum import Enum

from worktray.model import limits
from worktray.model.errors import InvalidInput, shown
from worktray.model.parsing.text import parse_label, parse_name, parse_text

_PIECE = re.compile(r"\\([*?\\])|(\*+|\?)|(.)", re.DOTALL)
_SPECIAL = re.compile(r"[*?\\]")


class Wild(Enum):
    ANY = "*"
    ONE = "?"


# Each string in a pattern is a character class: it matches any one of its characters.
Pattern = list[str | Wild]


def escape(text: str) -> str:
    """A `name` or `type` filter that matches this text and nothing else."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def parse_wildcards(value: object) -> str:
    if not isinstance(value, str):
        return parse_name(value)
    # Room for a name of full length in which every character is escaped, between two stars.
    return parse_text(value.strip(), 2 * limits.NAME_LENGTH + 2) or parse_name(value)


def read_wildcards(text: str) -> Pattern:
    return [Wild(wild[0]) if wild else escaped or plain for escaped, wild, plain in _PIECE.findall(text)]


def anywhere(text: str) -> Pattern:
    """A pattern for a case-insensitive substring match."""
    return [Wild.ANY, *in_any_case(text), Wild.ANY]


def in_any_case(text: str) -> Pattern:
    cases = (
        dict.fromkeys((letter, letter.lower(), letter.upper(), letter.upper().lower(), "ς" * (letter in "σΣ")))
        for letter in text
    )
    return ["".join(case for case in forms if len(case) == 1) for forms in cases]


def parse_tag_filter(value: object) -> list[str]:
    """The filter's terms, each a sign and a tag."""
    parts = [value] if isinstance(value, str) else value
    if not isinstance(parts, list | tuple | set | frozenset):
        raise InvalidInput(f"{shown(value)} is not a tag filter such as '+eu;-vip'.")
    texts = (part if isinstance(part, str) else parse_name(part) for part in parts)
    terms = [term for text in texts for term in map(str.strip, parse_text(text).split(";")) if term]
    if len(terms) > 2 * limits.TAGS:
        raise InvalidInput(f"it names {len(terms):,} tags, and the limit is {2 * limits.TAGS}.")
    return [_signed(term) for term in terms]


def _signed(term: str) -> str:
    sign, rest = (term[0], term[1:]) if term[0] in "+-" else ("+", term)
    tag = parse_label(rest)
    if tag is None:
        raise InvalidInput(f"{sign!r} has no tag after it. Write a filter such as '+eu;-vip'.")
    return sign + tag
