"""Guesses a text file's encoding."""

from collections.abc import Iterable
from itertools import islice

import chardet

from worktray.model.libraries import require_version

# The encodings that spreadsheets and business systems use. Allowing rarer ones would only add wrong guesses.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
    *("big5", "gb18030", "mac-roman"),
]


def guess_encoding(lines: Iterable[bytes]) -> str:
    require_version("chardet", chardet.__version__, "7.8", otherwise="give the file's encoding")
    # Plain ASCII lines are the same in every code page, and a long file may have its first accent at the end.
    sample = b"".join(islice((line for line in lines if not line.isascii() or 0 in line), 2000))
    return chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)["encoding"] or "utf-8"
