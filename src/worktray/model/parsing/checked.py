"""Validates all input, whether it comes from Python, a file or HTTP.

A field's annotation says how it is parsed: `Annotated[str, parse_name]` calls that function, a nested `Checked` is
parsed recursively, and msgspec checks the rest.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, partial
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Self, TypeVar, Union, get_args, get_origin

import msgspec

from worktray.model.enums import Word
from worktray.model.errors import InvalidInput, did_you_mean, not_one_of, shown
from worktray.model.parsing.text import parse_name

Parser = Callable[[Any], Any]
Parsed = TypeVar("Parsed")

NEEDS_A_NUMBER = "this needs a number. Write decimals with a point, such as 1.5."


class Checked(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """Build input with `parse`. The constructor validates nothing, and is only for trusted values."""

    @classmethod
    def parse(cls, given: object) -> Self:
        if type(given) is not dict:
            if isinstance(given, cls):
                return given
            if not isinstance(given, Mapping):
                raise InvalidInput(f"{shown(given)} is not a dictionary of arguments.")
        parsers = _parsers(cls)
        fields = {}
        for name, value in given.items():
            if name not in parsers:
                raise _unknown(name, parsers)
            parser, may_be_none = parsers[name]
            try:
                fields[name] = None if value is None and may_be_none else parser(value)
            except InvalidInput as error:
                raise error.about(name) from None
        try:
            return cls(**fields)
        except TypeError as error:
            raise InvalidInput(f"{error}.") from None

    def given(self, names: Iterable[str]) -> dict[str, Any]:
        """The named fields that are not UNSET, as a dictionary."""
        return {name: value for name in names if (value := getattr(self, name)) is not msgspec.UNSET}


def _unknown(name: object, known: Iterable[str]) -> InvalidInput:
    hint = did_you_mean(str(name), known) or f" Use one of {', '.join(known)}."
    return InvalidInput(f"{shown(name)} is not a known argument here.{hint}")


@cache
def _parsers(struct: type[Checked]) -> dict[str, tuple[Parser, bool]]:
    return {
        field.name: (_parser(field.type), NoneType in get_args(field.type)) for field in msgspec.structs.fields(struct)
    }


def _parser(annotation: Any) -> Parser:
    origin, members = get_origin(annotation), get_args(annotation)
    if origin is Annotated and callable(members[1]):
        parser: Parser = members[1]
        return parser
    if origin in (Union, UnionType):
        (main,) = (member for member in members if member not in (NoneType, msgspec.UnsetType))
        return _parser(main)
    if origin in (list, Collection):
        return partial(parse_each, _parser(members[0]))
    if origin is Literal:
        return partial(parse_choice, members)
    if origin is dict:
        return partial(_parse_named, _parser(members[1]))
    if isinstance(annotation, type) and issubclass(annotation, Checked | Word):
        return annotation.parse
    return partial(_convert, annotation)


def parse_argument(name: str, parse: Callable[[Any], Parsed], value: object) -> Parsed:
    """Parses a value, and names the argument in any error."""
    try:
        return parse(value)
    except InvalidInput as error:
        raise error.about(name) from None


def parse_choice(choices: Collection[str], value: object) -> str:
    if not (isinstance(value, str) and value in choices):
        raise not_one_of(value, choices)
    return value


def parse_each(parse: Parser, values: object) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InvalidInput(f"{shown(values)} is not a list.")
    parsed: list[Any] = []
    try:
        parsed.extend(map(parse, values))
    except InvalidInput as error:
        raise InvalidInput(f"at index {len(parsed)}: {error}") from None
    return parsed


def one_or_several(parse: Parser) -> Parser:
    """Makes a parser for a list that also accepts a single value."""

    def parse_list(given: object) -> list[Any]:
        if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
            return [parse(given)]
        return [parse(value) for value in given]

    return parse_list


def _parse_named(parse: Parser, values: object) -> dict[str, Any]:
    if not isinstance(values, Mapping):
        raise InvalidInput(f"{shown(values)} is not a dictionary.")
    return {parse_name(name): parse(value) for name, value in values.items()}


def _convert(annotation: Any, value: object) -> Any:
    try:
        # Not strict, because a query string or a command line gives numbers and flags as text.
        return msgspec.convert(float(value) if isinstance(value, float) else value, annotation, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidInput(_why_not_a_number(annotation, value) or f"{error}.") from None


def _why_not_a_number(annotation: Any, value: object) -> str | None:
    """Says in plain words why msgspec refused the value. None if the annotation is not a number's."""
    kind, *bounds = get_args(annotation) or [annotation]
    if kind not in (int, float):
        return None
    try:
        number = msgspec.convert(value, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError):
        return NEEDS_A_NUMBER if kind is float else "this needs a whole number, such as 3."
    for meta in bounds:
        if meta.ge is not None and number < meta.ge:
            return f"it must be {meta.ge} or more."
        if meta.le is not None and number > meta.le:
            return f"it must be {meta.le} or less."
    return None
