"""The robots' passwords and settings. No page holds a secret value, not even one that was just typed."""

from starlette.responses import Response

from worktray.model.assets import Asset, typed_value, value_label
from worktray.model.errors import AssetNotFound, InvalidInput
from worktray.protocol import wire
from worktray.protocol.operations.assets import DeleteAsset, ListAssets, SetAsset
from worktray.server.console.forms import SECRET_PREFIX, Form
from worktray.server.console.page_request import PageRequest

_LOGIN = ["user", "password"]


def show(request: PageRequest) -> Response:
    return request.page("assets.html", assets=request.call(ListAssets()))


class _Draft:
    """What the form is for, by its address.

    `name` and `machine` choose a value to change, and `own` adds a machine's value to that asset. `kind` is `login`,
    `secret` or `setting` for a new asset, and `whole` replaces all of an old one's fields.
    """

    def __init__(self, request: PageRequest) -> None:
        self.all, query = request.call(ListAssets()), request.query
        self.like = _in_address(request, self.all) if "name" in query else None
        """The asset whose name, kind and fields the form has. None for a new asset."""
        self.old = None if "own" in query else self.like
        """The value that is being changed. None if one is being added."""
        self.is_secret = self.like.secret if self.like else query.get("kind") != "setting"
        self.fields = self.like.fields if self.like else _LOGIN if query.get("kind") == "login" else []
        if "whole" in query or not self.is_secret:
            self.fields = []


def _in_address(request: PageRequest, assets: list[Asset]) -> Asset:
    wanted = request.query.get("name", ""), request.query.get("machine") or None
    for asset in assets:
        if (asset.name, asset.machine) == wanted:
            return asset
    raise AssetNotFound(f"There is no asset {value_label(*wanted)!r}.")


def show_form(request: PageRequest) -> Response:
    draft = _Draft(request)
    queues = {*request.queues(), *((draft.like and draft.like.queues) or ())}
    text = _as_typed(draft.old.value) if draft.old and not draft.is_secret else ""
    return request.page("asset.html", draft=draft, queues={name: name for name in sorted(queues)}, text=text)


def _as_typed(value: object) -> str:
    """Text goes without quotes, unless it would then be read as something else."""
    is_plain = isinstance(value, str) and value[:1].isalpha() and typed_value(value, False) == value
    return str(value) if is_plain else wire.spaced_json(value)


def save(request: PageRequest) -> Response:
    draft, form = _Draft(request), request.form
    given = form.edited(("queues", "description"), request.clock) | _value(draft, form)
    given |= {
        "name": draft.like.name if draft.like else form.text("name"),
        "machine": draft.old.machine if draft.old else form.text("machine"),
        "secret": draft.is_secret,
        "description": given.get("description") or "",
    }
    operation = SetAsset.parse(given)
    label = value_label(operation.name, operation.machine)
    if not draft.old and any((each.name, each.machine) == (operation.name, operation.machine) for each in draft.all):
        raise InvalidInput(f"There is an asset {label!r} already. Change it from the list.")
    request.change(operation)
    return request.redirect("assets", f"Saved {label}. Robots get it when they next read it.")


def _value(draft: _Draft, form: Form) -> dict[str, object]:
    """The arguments `value` and `merge`. What was left empty, or as it was, stays as it is."""
    if draft.fields:
        typed = {name: text for n, name in enumerate(draft.fields) if (text := form.text(f"{SECRET_PREFIX}{n}"))}
        if draft.old or len(typed) == len(draft.fields):
            return {"value": typed, "merge": bool(draft.old)}
    elif draft.is_secret and (text := form.text(f"{SECRET_PREFIX}value")):
        return {"value": typed_value(text, is_secret=True)}
    elif form.is_edited("value"):
        return {"value": typed_value(form.text("value"), is_secret=False)}
    elif draft.old:
        return {"value": {}, "merge": True}
    raise InvalidInput("Nothing was saved, because a value is missing.")


def show_deletion(request: PageRequest) -> Response:
    assets = request.call(ListAssets())
    asset = _in_address(request, assets)
    others = [each.machine for each in assets if each.name == asset.name and each is not asset]
    return request.page("delete_asset.html", asset=asset, others=others)


def delete(request: PageRequest) -> Response:
    operation = DeleteAsset.parse({"name": request.query.get("name", ""), "machine": request.query.get("machine")})
    request.change(operation)
    return request.redirect("assets", f"Deleted {value_label(operation.name, operation.machine)}.")
