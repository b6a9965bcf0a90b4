"""Assets, and the key that encrypts them."""

import sys
from typing import Any, BinaryIO

import click

from worktray import Asset, InvalidInput
from worktray.cli import output
from worktray.cli.connection import open_tray
from worktray.cli.declaring import Group, command, json_option
from worktray.cli.tables import brief, say_list
from worktray.engine.core.cipher import new_key
from worktray.model import limits
from worktray.model.assets import typed_value
from worktray.support.plurals import counted

asset = Group("asset", help="Manage the robots' passwords and settings.", epilog="worktray asset list")
machine_option = click.option("--machine", metavar="MACHINE", help="Only the value that is this machine's own.")


@command(
    "worktray asset set erp --queue invoices --field user --field password",
    "worktray asset set erp --field password",
    "worktray asset set erp_url --no-secret < url.txt",
    under=asset,
)
@click.argument("name")
@click.argument("misplaced", nargs=-1, metavar="")
@click.option("--queue", "queues", metavar="QUEUE", multiple=True, help="Its robots may read it. May be repeated.")
@click.option("--field", "fields", metavar="FIELD", multiple=True, help="Set only this field. May be repeated.")
@click.option("--file", type=click.File("rb"), help="Read the value from this file.")
@click.option("--text", "is_text", is_flag=True, help="Take it as text, even if it looks like JSON.")
@click.option("--secret/--no-secret", default=True, help="Whether it is encrypted and hidden. By default it is.")
@machine_option
@click.option("--description", default="", help="What it is for.")
def set_asset(
    name: str,
    misplaced: tuple[str, ...],
    queues: tuple[str, ...],
    fields: tuple[str, ...],
    file: BinaryIO | None,
    is_text: bool,
    **about: Any,
) -> None:
    """Create an asset, or change its value. The value comes from a prompt, a file or standard input.

    Each --field is asked for in turn, or is one line of the input.
    """
    if misplaced:
        raise InvalidInput("Other users can see a command's arguments. Give the value at the prompt, or with --file.")
    tray = open_tray(create=True)
    texts = _ask(fields or ("value",), about["secret"]) if file is None and sys.stdin.isatty() else _read(file, fields)
    if fields:
        value: object = dict(zip(fields, texts, strict=True))
    else:
        value = texts[0] if is_text else typed_value(texts[0], about["secret"])
    stored = tray.assets.set(name, value, queues=queues or None, merge=bool(fields), **about)
    where = f" on {stored.machine}" if stored.machine else ""
    output.say(f"Set the asset {stored.name!r}{where}, for {_queues(stored)}.")
    for missing in sorted(set(queues) - {queue.name for queue in tray.queues()}):
        output.remark(f"There is no queue {missing!r} yet.")


def _ask(labels: tuple[str, ...], is_secret: bool) -> list[str]:
    return [click.prompt(label, hide_input=is_secret, confirmation_prompt=is_secret, err=True) for label in labels]


def _read(file: BinaryIO | None, fields: tuple[str, ...]) -> list[str]:
    content = (file or sys.stdin.buffer).read(8 * limits.ASSET_BYTES + 1)
    if len(content) > 8 * limits.ASSET_BYTES:  # far over it, whatever its encoding and indentation
        raise InvalidInput("it is over the limit of 64 KiB.", field="value")
    try:  # Windows PowerShell writes files in UTF-16
        text = content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeError:
        raise InvalidInput("it is not text in UTF-8.", field="value") from None
    text = text.removesuffix("\n").removesuffix("\r")
    texts = text.replace("\r\n", "\n").split("\n") if len(fields) > 1 else [text]
    if not all(texts):
        raise InvalidInput("it is empty. Nothing was changed.", field="value")
    if len(texts) != (len(fields) or 1):
        raise InvalidInput(f"give one line for each of the {len(fields)} fields.", field="value")
    return texts


@command("worktray asset get erp_url", "worktray asset get erp --field password", under=asset)
@click.argument("name")
@click.option("--field", metavar="FIELD", help="Print only this field.")
@json_option
def get(name: str, field: str | None, as_json: bool) -> None:
    """Print an asset's value, for a robot's script. Text is printed as it is, and anything else as JSON."""
    value = open_tray().assets.get(name)
    if field is not None:
        if not (isinstance(value, dict) and field in value):
            raise InvalidInput(f"The asset {name!r} has no field {field!r}.")
        value = value[field]
    if as_json or not isinstance(value, str):
        output.say_json(value)
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(f"{value}\n".encode())  # a password must arrive unchanged, whatever the terminal


@command("worktray asset list", under=asset)
@json_option
def list_assets(as_json: bool) -> None:
    """List the assets, without the secret values."""
    say_list(open_tray().assets.list(), _row, as_json, "No assets.")


def _row(each: Asset) -> dict[str, object]:
    return {
        "name": each.name,
        "machine": each.machine,
        "value": f"(secret) {', '.join(each.fields)}".strip() if each.secret else brief(each.value),
        "queues": _queues(each),
        "changed": each.changed_at,
        "by": each.changed_by,
        "description": brief(each.description),
    }


def _queues(each: Asset) -> str:
    return "all queues" if each.queues is None else ", ".join(each.queues) or "no queue"


@command("worktray asset delete erp", "worktray asset delete sap --machine vm-2", under=asset)
@click.argument("name")
@machine_option
def delete(name: str, machine: str | None) -> None:
    """Delete an asset, with all its values."""
    open_tray().assets.delete(name, machine=machine)
    output.say(f"Deleted the asset {name!r}{f' on {machine}' if machine else ''}.")


@command("worktray key", "worktray key --rotate")
@click.option("--rotate", is_flag=True, help="Encrypt everything again with the first key, so that the others can go.")
def key(rotate: bool) -> None:
    """Print a new key for WORKTRAY_KEY, which encrypts secrets."""
    if rotate:
        count = open_tray().rotate_key()
        output.say(f"Encrypted {counted(count, 'secret')} again. All have the first key now, so the others can go.")
    else:
        output.say(new_key())
