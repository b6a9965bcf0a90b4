"""The console's styles and scripts, which ship in the package."""

import hashlib
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

# Not from `mimetypes`, which asks the registry on Windows, and may call a script plain text.
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml", ".txt": "text/plain"}
_FILES = {path.name: path.read_bytes() for path in sorted(Path(__file__).with_name("static").iterdir())}
_VERSION = hashlib.sha256(b"".join(_FILES.values())).hexdigest()[:10]


def address(name: str) -> str:
    return f"static/{name}?v={_VERSION}"


async def serve(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in _FILES:
        return Response(status_code=404)
    headers = {"Cache-Control": "max-age=31536000, immutable", "X-Content-Type-Options": "nosniff"}
    return Response(_FILES[name], media_type=_TYPES[Path(name).suffix], headers=headers)
