"""A slower disk and a slower network, made on this machine.

Run with the arguments PORT TARGET_PORT SECONDS, this file is a proxy on loopback that adds SECONDS to each round trip.
"""

import asyncio
import selectors
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def slow_syncs(seconds):
    """Gives the environment variables under which a program, and all that it starts, waits before each sync."""
    with tempfile.TemporaryDirectory(prefix="worktray-benchmarks-") as folder:
        Path(folder).chmod(0o755)  # PostgreSQL may run as another user
        source, library = Path(__file__).with_name("slow_sync.c"), Path(folder, "slow_sync.so")
        subprocess.run(
            ["cc", "-shared", "-fPIC", f"-DDELAY_US={round(seconds * 1e6)}", "-o", library, source], check=True
        )
        yield {"LD_PRELOAD": str(library)}


async def _proxy(port, target_port, round_trip):
    later = asyncio.get_running_loop().call_later

    async def pass_on(reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(2**20):
                later(round_trip / 2, writer.write, data)
        later(round_trip / 2, writer.close)

    async def connect(from_client, to_client):
        from_target, to_target = await asyncio.open_connection("127.0.0.1", target_port)
        await asyncio.gather(pass_on(from_client, to_target), pass_on(from_target, to_client))

    await (await asyncio.start_server(connect, "127.0.0.1", port)).serve_forever()


if __name__ == "__main__":
    # The default selector rounds each wait up to a whole millisecond.
    loop = asyncio.SelectorEventLoop(selectors.SelectSelector())
    loop.run_until_complete(_proxy(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
