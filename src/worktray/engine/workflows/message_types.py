"""Compares the type names of messages. Python and .NET name the same type differently."""

_DOT_NET_NAMES = {
    "str": "String Char",
    "int": "Byte SByte Int16 Int32 Int64 UInt16 UInt32 UInt64 Integer Long Short",
    "float": "Single Double",
    "bool": "Boolean",
    "Decimal": "Decimal",
    "datetime": "DateTime DateTimeOffset",
    "timedelta": "TimeSpan",
    "UUID": "Guid",
    "list": "Array List",
    "dict": "Dictionary Hashtable",
    "object": "Object",
}
_PYTHON_NAMES = {name.lower(): python for python, names in _DOT_NET_NAMES.items() for name in names.split()}


def matches(sent: str, wanted: str | None) -> bool:
    """Whether a receive that asks for `wanted` accepts the type `sent`. None and `object` accept any."""
    return wanted is None or _python_name(wanted) in ("object", _python_name(sent))


def _python_name(name: str) -> str:
    return _PYTHON_NAMES.get(name.lower().removeprefix("system."), name)
