"""worktray for asyncio: the same classes and names, awaited. Their types are in aio.pyi."""

import asyncio
from functools import wraps

import worktray
from worktray.client.awaiting.backend import LoopBackend
from worktray.client.awaiting.views import CLASSES, Opening, view_of

__all__ = list(worktray.__all__)
globals().update({name: getattr(worktray, name) for name in __all__} | CLASSES)


@wraps(worktray.connect, assigned=["__doc__"])
def connect(*arguments, **options):
    async def connected():
        tray = await asyncio.to_thread(worktray.connect, *arguments, **options)
        return view_of(tray, LoopBackend(tray._link))

    return Opening(connected())


@wraps(worktray.asset, assigned=["__doc__"])
async def asset(name):
    return await asyncio.to_thread(worktray.asset, name)
