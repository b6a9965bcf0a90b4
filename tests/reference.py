"""Writes the generated parts of docs/reference/, and the settings' types: python -m tests.reference

In python.md and blocks.md, that is what stands between `<!-- KIND: NAMES -->` and `<!-- end -->`. KIND is one of
`SECTIONS`, and NAMES are looked up in `worktray`.
"""

import ast
import inspect
import itertools
import pkgutil
import re
from pathlib import Path
from typing import get_args, get_type_hints

from msgspec import Struct

from tests.cli import reference as command_line
from tests.server import reference as http
from worktray.model.keyword_arguments import ImportArguments, LabelsButName
from worktray.model.settings import SETTINGS

ARGUMENTS = Path(__file__).parents[1] / "src" / "worktray" / "model" / "setting_arguments.py"
FOLDER = Path(__file__).parents[1] / "docs" / "reference"
PART = re.compile(r"^(<!-- (\w+): (.+) -->\n)(?s:.*?)(?=^<!-- end -->)", re.M)
# These keyword arguments are explained once, under one name. All others are spelt out.
SETS = {"filters", "settings"}
SUBSETS = {"labels": get_type_hints(LabelsButName).keys(), "options": get_type_hints(ImportArguments).keys()}


def find(name):
    return pkgutil.resolve_name(f"worktray.{name}")


def type_name(annotation, owner=None):
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    text = re.sub(r"\b(?:\w+\.)+", "", text)
    return re.sub(r"Literal\[(.*?)\]", lambda found: found[1].replace(", ", " | "), text).replace("Self", owner or "")


def parameters(function):
    has_star = False
    for each in inspect.signature(function).parameters.values():
        if each.name in ("self", "error_handling_level", "message_level"):
            continue
        if each.kind is each.VAR_POSITIONAL:
            has_star = True
            yield f"*{each.name}"
            continue
        if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) and each.name not in SETS and not has_star:
            has_star = True
            yield "*"
        if each.kind is each.VAR_KEYWORD:
            yield from [f"**{each.name}"] if each.name in SETS else spelt_out(each.annotation)
        else:
            yield each.name + default(each.default)


def spelt_out(unpacked):
    names = get_type_hints(get_args(unpacked)[0]).keys()
    subsets = {title: members for title, members in SUBSETS.items() if members <= names}
    own = [name for name in names if not any(name in members for members in subsets.values())]
    return [*(f"{name}=..." for name in own), *(f"**{title}" for title in subsets)]


def default(value):
    if value is inspect.Parameter.empty:
        return ""
    return f"={value!r}".replace("'", '"') if isinstance(value, str | int | float | None) else "=..."


def call(function, prefix="", owner=None):
    returned = type_name(inspect.signature(function).return_annotation, owner)
    arrow = "" if returned == "None" else f" -> {returned}"
    return (
        f"- **`{prefix}{function.__name__}`**`({', '.join(parameters(function))}){arrow}`<br>\n  {described(function)}"
    )


def described(member):
    return " ".join((member.__doc__ or "").split())


def public(cls, kind):
    return {name: member for name, member in vars(cls).items() if isinstance(member, kind) and name[0] != "_"}


def functions(*names):
    return ["\n".join(call(find(name)) for name in names)]


def methods(name, prefix=None):
    """Those that the class itself defines, as they are called on an object named `prefix`."""
    cls = find(name)
    documented = (each for each in public(cls, type(call)).values() if each.__doc__)  # an override has none
    owner = "Item" if prefix == "item" else cls.__name__  # not the name of a mixin
    return ["\n".join(call(each, f"{prefix}." if prefix else "", owner) for each in documented)]


def own_fields(cls):
    """Each field and property, as its name, its type and the docstring below it."""
    (definition,) = ast.parse(inspect.getsource(cls)).body
    for node, following in itertools.pairwise([*definition.body, None]):
        if isinstance(node, ast.AnnAssign) and node.target.id[0] != "_":
            note = following.value.value if isinstance(following, ast.Expr) else ""
            yield node.target.id, type_name(ast.unparse(node.annotation)), note
    for name, member in public(cls, property).items():
        yield name, type_name(inspect.signature(member.fget).return_annotation), described(member)


def table(heads, rows):
    lines = ("| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row) + " |" for row in rows)
    return "\n".join([f"| {' | '.join(heads)} |", "|---" * len(heads) + "|", *lines])


def fields(name):
    """The fields that need no words in one line, and then the others as a list."""
    bases = (base for base in reversed(find(name).__mro__) if base.__module__.startswith("worktray."))
    inherited = bases if issubclass(find(name), Struct) else [find(name)]
    found = {
        field: (f"`{field}` ({short_type(kind)})", " ".join(note.split()))
        for base in inherited
        for field, kind, note in own_fields(base)
    }
    plain = ", ".join(field for field, note in found.values() if not note)
    return [plain and f"Fields: {plain}.", "\n".join(f"- {field}: {note}" for field, note in found.values() if note)]


def short_type(kind):
    return kind.replace(" | None", "?").replace("[", "\\[").replace(" | ", " or ")


def classes(*names):
    parts = []
    for name in names:
        cls = find(name)
        parts += [f"### {cls.__name__}", described(cls), *fields(name)]
    return parts


def errors(base):
    return [table(["Error", "Means"], ((f"`{each.__name__}`", described(each)) for each in exported(find(base))))]


def exported(base):
    everything = (find(name) for name in find("__all__"))
    return [each for each in everything if isinstance(each, type) and issubclass(each, base) and each is not base]


def words(base):
    rows = ((f"`{each.__name__}`", ", ".join(f"`{word}`" for word in each)) for each in exported(find(base)))
    return [table(["Class", "Values"], rows)]


def settings(_):
    rows = ((f"`{each.name}`", each.default_in_words, each.meaning) for each in SETTINGS)
    return [table(["Setting", "Default", "Meaning"], rows)]


def setting_arguments():
    fields = (f"    {each.name}: {each.kind.python_type}{' | None' * (each.default is None)}\n" for each in SETTINGS)
    return ARGUMENTS.read_text(encoding="utf-8").partition("total=False):\n")[0] + "total=False):\n" + "".join(fields)


SECTIONS = {each.__name__: each for each in (functions, methods, fields, classes, errors, words, settings)}


def filled(path):
    def part(found):
        return found[1] + "\n" + "".join(f"{text}\n\n" for text in SECTIONS[found[2]](*found[3].split()) if text)

    return PART.sub(part, path.read_text(encoding="utf-8"))


def pages():
    """Each page, with the text that it should have."""
    from_docstrings = {path: filled(path) for path in (FOLDER / "python.md", FOLDER / "blocks.md")}
    return from_docstrings | {
        command_line.PAGE: command_line.page(),
        http.PAGE: http.current(),
        ARGUMENTS: setting_arguments(),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
