"""Reading the file's tables, and collecting every mistake with its key."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date, time
from typing import Any, TypeVar

from worktray import InvalidInput
from worktray.model.errors import did_you_mean
from worktray.runner.file.keys import AS_WRITTEN, Keys, is_comma_separated
from worktray.runner.file.toml_text import Variables, names_in
from worktray.runner.options import Option
from worktray.runner.values import TEXT

Made = TypeVar("Made")

# Placeholders for invalid values, so that the keys which depend on them are not reported too.
PLACEHOLDERS = {"time_zone": "UTC", "cron": "0 0 * * *", "function": None, "program": None, "folder": None}


class Table:
    """One table of the file. All tables of a file share its list of mistakes."""

    def __init__(self, given: dict[str, Any], variables: Variables, mistakes: list[str], place: str = "") -> None:
        self.given, self._variables, self._mistakes, self.place = given, variables, mistakes, place
        self._keys: Keys = {}

    def table(self, name: str) -> "Table | None":
        given = self.given.get(name)
        if isinstance(given, dict):
            return Table(given, self._variables, self._mistakes, self._path(name))
        if given is not None:
            self._mistakes.append(f"{self._path(name)}: it must be a table, as in [{self._path(name)}].")
        return None

    def tables(self, name: str) -> dict[str, "Table"]:
        """The tables [name.a], [name.b] and so on."""
        parent = self.table(name)
        return {key: table for key in parent.given if (table := parent.table(key))} if parent else {}

    def read(self, keys: Keys, tables: Iterable[str] = ()) -> dict[str, Any]:
        """Parses the values as their command-line options would. An invalid one is recorded and left out."""
        self._keys, values = keys, {}
        for key, value in self.given.items():
            if key in keys:
                try:
                    values[key] = _convert(keys[key], self._variables.expand(value))
                except InvalidInput as error:
                    self.add_mistake(key, str(error))
                    values |= {key: PLACEHOLDERS[key]} if key in PLACEHOLDERS else {}
            elif key not in tables:
                known = [*keys, *tables]
                hint = f"{did_you_mean(key, known)} The keys here are: {', '.join(known)}."
                self._mistakes.append(f"{self._path(key)}: there is no such key.{hint}")
        return values

    def check(self, values: Mapping[str, Any], use: Callable[[dict[str, Any]], Made]) -> Made | None:
        """Returns `use(values)`. Each key that it refuses is recorded and left out, and `use` is called again."""
        left, reported = dict(values), set()
        while True:
            try:
                return use(dict(left))
            except InvalidInput as error:
                key, _, reason = str(error).partition(": ")
                if key not in left or key in reported:
                    self.add_mistake(*((key, reason) if key in self._keys else (None, str(error))))
                    return None
                self.add_mistake(key, reason)
                reported.add(key)
                del left[key]
                left |= {key: PLACEHOLDERS[key]} if key in PLACEHOLDERS else {}

    def add_mistake(self, key: str | None, reason: str) -> None:
        names = names_in(self.given.get(key)) if key else []
        if key and names and all(name in self._variables.used for name in names):
            # The reason may quote a part of the value, which `Variables.hide` would not find.
            reason = f"the value from ${{{names[0]}}} is not valid here. {self._keys[key].help}"
        self._mistakes.append(f"{self._path(key) if key else self.place}: {reason}")

    def _path(self, key: str) -> str:
        spelt = key if re.fullmatch(r"[\w-]+", key, re.ASCII) else json.dumps(key, ensure_ascii=False)
        return f"{self.place}.{spelt}" if self.place else spelt


def _convert(option: Option, value: Any) -> Any:
    if option.value is AS_WRITTEN or (isinstance(value, dict) and option.value.is_json):
        return value
    if isinstance(value, dict) or (isinstance(value, list) and not (option.is_list or is_comma_separated(option))):
        raise InvalidInput(f"it takes one value, and not a {'table' if isinstance(value, dict) else 'list'}.")
    if isinstance(value, bool) and option.value is TEXT:
        raise InvalidInput("it takes text in quotes, and not true or false.")
    if value == []:
        return None
    texts = [*map(_as_text, value if isinstance(value, list) else [value])]
    return option.split(texts) if option.is_list else option.value.read(",".join(texts))


def _as_text(value: Any) -> str:
    return value.isoformat() if isinstance(value, date | time) else str(value)
