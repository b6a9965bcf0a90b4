"""Robocorp's vault on worktray's assets: what the adapters for its two libraries share."""

from collections.abc import Callable
from typing import Any, ClassVar

from worktray.client.tray import asset
from worktray.model.errors import Error


class Vault:
    secret_class: ClassVar[Callable[..., Any]]
    error_class: ClassVar[type[Exception]]

    def __init__(self, *arguments: object, **options: object) -> None:
        """The library passes on what it was imported with, such as the path of a file of secrets."""

    def get_secret(self, secret_name: str) -> Any:
        """A secret is a mapping, so an asset that is no object has the one key `value`."""
        try:
            value = asset(secret_name)
        except Error as error:
            raise self.error_class(str(error)) from error
        return type(self).secret_class(secret_name, "", value if isinstance(value, dict) else {"value": value})

    def set_secret(self, secret: Any) -> None:
        raise self.error_class(f"A robot cannot change an asset. An admin can, with: worktray asset set {secret.name}")
