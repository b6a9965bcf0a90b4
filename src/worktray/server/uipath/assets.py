"""Assets. A robot key selects the values of the machine of that name."""

import re
from urllib.parse import parse_qs

from worktray.model.assets import AssetValue
from worktray.model.errors import InvalidInput
from worktray.model.parsing.text import parse_label, parse_name
from worktray.protocol import wire
from worktray.protocol.operations.assets import GetAsset
from worktray.server.uipath.fields import Fields
from worktray.server.uipath.request import Request
from worktray.server.uipath.shapes import Shape, list_shape

_BY_NAME = re.compile(r"\s*Name\s+eq\s+'(.*)'\s*", re.IGNORECASE | re.DOTALL)


async def get_for_robot(request: Request) -> Shape:
    return _shape(await request.call(await request.read(_read_question)))


def _read_question(body: Fields) -> GetAsset:
    return GetAsset(name=body.need("assetName", parse_name), machine=body.get("robotKey", parse_label))


async def get_by_filter(request: Request) -> Shape:
    """What the SDK sends when it has no robot key. A missing asset is an error, where the SDK would crash on none."""
    found = _BY_NAME.fullmatch(parse_qs(request.query.decode("latin-1")).get("$filter", [""])[0])
    if not found:
        raise InvalidInput("Assets cannot be listed here. Ask for one, with $filter=Name eq 'NAME'.")
    name = found[1] if request.is_from_sdk else found[1].replace("''", "'")  # the SDK doubles no apostrophe
    return list_shape("Assets", [_shape(await request.call(GetAsset.parse({"name": name})))], 1)


def _shape(asset: AssetValue) -> Shape:
    return {"Name": asset.name, "AllowDirectApiAccess": True, **_typed(asset)}


def _typed(asset: AssetValue) -> Shape:
    value = asset.value
    fields = {name.lower(): _text(each) for name, each in value.items()} if isinstance(value, dict) else {}
    if "password" in fields:
        user = fields.get("user", fields.get("username"))
        return {"ValueType": "Credential", "CredentialUsername": user, "CredentialPassword": fields["password"]}
    text = {"Value": _text(value), "StringValue": _text(value)}
    if asset.secret:
        return {"ValueType": "Secret", "SecretValue": _text(value), "CredentialPassword": _text(value), **text}
    if isinstance(value, bool):
        return {"ValueType": "Bool", "Value": str(value), "BoolValue": value}
    if isinstance(value, int):
        return {"ValueType": "Integer", "Value": str(value), "IntValue": value}
    return {"ValueType": "Text", **text}


def _text(value: object) -> str:
    return value if isinstance(value, str) else wire.encode(value).decode()
