"""The forms that a text takes when programs print it, so that a secret can be found in them."""

import re
from unicodedata import normalize

_LEFT_IN_A_URL = ("", "/", "*", "!()*", "!'()*", "!#$&'()*+,/:;=?@", "!#$&'()*+,/:;=?@[]")
"""The punctuation that the encoders of Python, Java, .NET and JavaScript do not escape."""
_NEEDS_NO_ESCAPE = re.compile(r"[\w .,:@=-]*", re.ASCII)
_CODE_PAGES = ("cp1252", "cp850", "cp437", "cp1250", "cp852", "cp1251", "cp866", "cp1253", "cp1254", "cp1257")


def escaped_forms(value: str) -> set[str]:
    """They include the value as it is."""
    found = {value, normalize("NFC", value), *_in_a_url(value), *_quoted(value)}
    # A text that quotes one may be quoted in turn, as a response's body is in an error or in a refused report.
    return found.union(*(_quoted(each) for each in found if "\\" in each or "'" in each))


def _in_a_url(value: str) -> set[str]:
    from urllib.parse import quote

    if value.isascii() and value.isalnum():
        return set()
    that_matter = {"".join(filter(value.__contains__, left)) for left in _LEFT_IN_A_URL}
    found = {quote(value, safe=left) for left in that_matter}
    found |= {each.replace("%20", "+") for each in found}
    found |= {each.replace("~", "%7E") for each in found}
    return found | {re.sub("%..", lambda escape: escape[0].lower(), each) for each in found}


def _quoted(value: str) -> tuple[str, ...]:
    if _NEEDS_NO_ESCAPE.fullmatch(value):
        return ()
    in_python = repr(value)[1:-1], repr(f'"{value}')[2:-1]  # it escapes an apostrophe only beside a double quote
    in_a_shell = value.replace("'", r"'\''"), value.replace("'", """'"'"'""")
    return *in_python, *in_a_shell, *_in_json(value), *_as_bytes(value)


def _in_json(value: str) -> list[str]:
    """As Python and JavaScript write it, and as PHP, Go and .NET do, which escape more."""
    import json

    plain, in_ascii = (json.dumps(value, ensure_ascii=only_ascii)[1:-1] for only_ascii in (False, True))
    in_go = re.sub("[&<>]", lambda found: f"\\u{ord(found[0]):04x}", plain)
    in_dotnet = re.sub(r"""[&<>'+`]|\\(?:u....|.)""", _as_dotnet_escapes, in_ascii)
    return [plain, in_ascii, in_ascii.replace("/", r"\/"), in_go, in_dotnet]


def _as_dotnet_escapes(found: re.Match[str]) -> str:
    text = found[0]
    if text.startswith("\\u"):
        return f"\\u{text[2:].upper()}"
    return f"\\u{ord(text[-1]):04X}" if len(text) == 1 or text == '\\"' else text


def _as_bytes(value: str) -> list[str]:
    """How letters outside ASCII read where a program prints bytes, or prints in one of Windows' code pages."""
    if value.isascii():
        return []
    printed = (value.encode(page, "replace").decode("utf-8", "backslashreplace") for page in _CODE_PAGES)
    # A code page that has none of the letters leaves only question marks, which would match by chance.
    return [each for each in (repr(value.encode(errors="replace"))[2:-1], *printed) if each.strip("? ")]
