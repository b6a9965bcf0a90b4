"""OData's `$filter`, as a tree of conditions."""

import operator
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from worktray.model.errors import InvalidInput, shown
from worktray.server.uipath.fields import parse_moment
from worktray.server.uipath.shapes import Shape

if TYPE_CHECKING:
    from lark import Lark

_LENGTH, _DEPTH = 8192, 32

# An apostrophe inside a word counts as text even if it is not doubled, because callers forget to.
_GRAMMAR = r"""
    ?any: all (_OR all)*
    ?all: term (_AND term)*
    ?term: _NOT term                          -> not
        | "(" any ")"
        | FIELD OPERATOR _value               -> comparison
        | FUNCTION "(" FIELD "," TEXT ")"     -> call
        | FIELD _IN "(" _value ("," _value)* ")" -> among
    _value: TEXT | GUID | TIME | INTEGER | WORD

    _OR: /or\b/i
    _AND: /and\b/i
    _IN: /in\b/i
    _NOT.2: /not\b/i
    FUNCTION.2: /(startswith|endswith|contains)\b/i
    OPERATOR: /(eq|ne|gt|ge|lt|le)\b/i
    FIELD: /[A-Za-z_][\w\/]*/
    TEXT: /'([^']|''|(?<=\w)'(?!and\b|or\b)(?=\w))*'/i
    GUID.3: /[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/i
    TIME.2: /[0-9]{4}-[0-9]{2}-[0-9]{2}(T[0-9:.]+(Z|[-+][0-9:]+)?)?/
    INTEGER: /-?[0-9]{1,18}\b/
    WORD: /(null|true|false)\b/i
    %ignore /\s+/
"""
_WORDS = {"null": None, "true": True, "false": False}
_LITERALS: dict[str, Callable[[str], Any]] = {
    "TEXT": lambda text: text[1:-1].replace("''", "'"),
    "GUID": str,
    "TIME": parse_moment,
    "INTEGER": int,
    "WORD": lambda word: _WORDS.get(word.casefold()),
}
_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    **{name: getattr(operator, name) for name in ("eq", "ne", "gt", "ge", "lt", "le")},
    "startswith": str.startswith,
    "endswith": str.endswith,
    "contains": operator.contains,
}
EQUALITY = ("eq", "ne")
ORDER = (*EQUALITY, "gt", "ge", "lt", "le")
ANY_TEST = tuple(_TESTS)


class Field(NamedTuple):
    """`path` locates the field's value in a shape, and `parse` reads a literal to compare it with."""

    path: tuple[str, ...]
    parse: Callable[[Any], Any]
    tests: tuple[str, ...]
    ignores_case: bool = False

    def of(self, shape: Shape) -> Any:
        value: Any = shape
        for name in self.path:
            value = value and value[name]
        return value


class Comparison(NamedTuple):
    field: Field
    test: str
    value: Any

    def holds(self, shape: Shape) -> bool:
        found, value = self.field.of(shape), self.value
        if self.field.ignores_case and value is not None:
            found, value = found.lower(), value.lower()
        return (found is not None or self.test in EQUALITY) and _TESTS[self.test](found, value)


class Group(NamedTuple):
    kind: str
    """`all`, `any` or `not`."""
    parts: "list[Condition]"

    def holds(self, shape: Shape) -> bool:
        results = (part.holds(shape) for part in self.parts)
        return any(results) if self.kind == "any" else all(results) == (self.kind == "all")


Condition = Comparison | Group
EVERYTHING = Group("all", [])


def find_field(name: str, fields: Mapping[str, Field]) -> Field:
    for known, field in fields.items():
        if known.lower() == name.lower():
            return field
    raise InvalidInput(f"{shown(str(name))} is not supported. Use one of {', '.join(fields)}.")


def parse_filter(text: str, fields: Mapping[str, Field]) -> Condition:
    from lark import UnexpectedInput

    if len(text) > _LENGTH:
        raise InvalidInput(f"it has {len(text):,} characters, and the limit is {_LENGTH:,}.")
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        place = error.pos_in_stream or 0
        raise InvalidInput(
            f"it cannot be read, or is not supported, at {shown(text[place:])}. "
            "Write conditions such as Status eq 'New' and Id gt 7."
        ) from None
    return _condition(tree, fields, _DEPTH)


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, start="any", parser="lalr")


def _condition(tree: Any, fields: Mapping[str, Field], depth_left: int) -> Condition:
    if not depth_left:
        raise InvalidInput(f"it is nested more than {_DEPTH} levels deep.")
    compare = partial(_comparison, fields)
    match tree.data, tree.children:
        case ("comparison", [name, test, value]) | ("call", [test, name, value]):
            return compare(name, test.lower(), value)
        case "among", [name, *values]:
            return Group("any", [compare(name, "eq", value) for value in values])
    return Group(str(tree.data), [_condition(child, fields, depth_left - 1) for child in tree.children])


def _comparison(fields: Mapping[str, Field], name: str, test: str, literal: Any) -> Comparison:
    field = find_field(name, fields)
    try:
        value = _LITERALS[literal.type](str(literal))
        if test not in (EQUALITY if value is None else field.tests):
            raise InvalidInput(f"{test} {shown(str(literal))} is not supported.")
        return Comparison(field, test, None if value is None else field.parse(value))
    except InvalidInput as error:
        raise InvalidInput(f"{name}: {error}") from None
