"""Where worktray extends a library's class beyond its documented interface, the parts that it counts on are there.

If one moved, an override would silently never be called. pyproject.toml bounds the versions of these libraries.
"""

import inspect

import pytest

from worktray.server.hosting.protocol import Protocol
from worktray.server.hosting.running import Server
from worktray.storage.postgres_silence import WatchedConnection

OVERRIDES = {
    WatchedConnection: ["wait"],
    Server: ["handle_exit", "on_tick", "shutdown"],
    Protocol: ["on_message_begin", "on_headers_complete", "on_body", "resume_writing", "data_received"],
}


def required(method):
    parameters = inspect.signature(method).parameters.values()
    return [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD and each.default is each.empty]


@pytest.mark.parametrize(("ours", "name"), [(ours, name) for ours, names in OVERRIDES.items() for name in names])
def test_an_override_has_a_method_to_override(ours, name):
    assert required(vars(ours)[name]) == required(getattr(ours.__base__, name))
