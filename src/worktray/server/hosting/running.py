"""Running the app on uvicorn, and stopping it without losing an answer."""

import asyncio
import gc
import ipaddress
import socket
import ssl
import sys
from contextlib import suppress
from types import FrameType

import uvicorn

from worktray.model.errors import InvalidInput
from worktray.server.app import App
from worktray.server.hosting.protocol import Protocol

_DRAIN_SECONDS = 60
_SILENT_SECONDS = 30
_SILENT_SECONDS_WHEN_STOPPING = 2
_KEEP_ALIVE_SECONDS = 75  # longer than a proxy's keep-alive, so that the proxy closes first


def listen(host: str, port: int, has_tls: bool = False) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)[0]
        if not (has_tls or ipaddress.ip_address(address[0]).is_loopback):
            raise InvalidInput(
                f"On {host}, tokens and items would cross the network unencrypted. "
                "Give --cert and --key, or --behind-proxy if a proxy in front does TLS."
            )
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        raise InvalidInput(f"Cannot listen on {host} port {port}: {error}. Choose another host or port.") from None


def tune_process() -> None:
    """For a process that does nothing but serve."""
    gc.freeze()
    sys.setswitchinterval(0.001)  # how long a thread with a large request keeps the event loop waiting
    if sys.platform != "win32":
        import resource

        # Each robot keeps a connection or two open, and the usual limit is 1,024 files.
        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(most, 65_536)), most))


class Server(uvicorn.Server):
    """`run([socket])` serves until a signal or `stop()`, finishes the requests under way, and closes the app."""

    def __init__(self, app: App, cert: str | None = None, key: str | None = None, behind_proxy: bool = False) -> None:
        config = uvicorn.Config(
            app,
            loop="worktray.server.hosting.windows_loop:new_loop" if sys.platform == "win32" else "auto",
            http=Protocol,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=behind_proxy,
            forwarded_allow_ips="*",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            ssl_certfile=cert,
            ssl_keyfile=key,
        )
        try:
            config.load()
        except (OSError, ssl.SSLError) as error:
            raise InvalidInput(f"Cannot use {cert} and {key} as a certificate and its key (PEM): {error}.") from None
        super().__init__(config)
        self._app = app

    def stop(self) -> None:
        """Stops the server. Safe to call from any thread."""
        self.should_exit = True

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's, does not raise the signal again at the end: a drained server should exit with 0."""
        self.force_exit = self.should_exit
        self.stop()

    async def on_tick(self, counter: int) -> bool:
        if counter % 10 == 0:  # once a second
            for connection in self._connections():
                connection.close_if_silent(_SILENT_SECONDS)
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Unlike uvicorn's, does not wait for long polls or for silent clients."""
        for server in self.servers:
            server.close()
        self._app.dispatch.polls.drain()
        with suppress(TimeoutError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                while (self._connections() or self.server_state.tasks) and not self.force_exit:
                    for connection in self._connections():
                        if not connection.transport.is_closing():
                            connection.shutdown()
                        connection.close_if_silent(_SILENT_SECONDS_WHEN_STOPPING)
                    await asyncio.sleep(0.002)
        self._app.close()

    def _connections(self) -> list[Protocol]:
        return [each for each in self.server_state.connections if isinstance(each, Protocol)]
