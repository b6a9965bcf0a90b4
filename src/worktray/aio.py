"""worktray for asyncio: the same classes and names, awaited. Their types are in aio.pyi."""

import asyncio
from functools import wraps

import worktray
from worktray.client.assets import Assets
from worktray.client.awaiting.backend import LoopBackend
from worktray.client.awaiting.views import Opening, view_class, view_of
from worktray.client.batch import Batch
from worktray.client.held_item import HeldItem
from worktray.client.item import Item
from worktray.client.machines import Machine
from worktray.client.queue import Queue
from worktray.client.tokens import Grants, People, Tokens
from worktray.client.tray import Tray
from worktray.client.workflow import Workflow

PLAIN_CLASSES = (Tray, Tokens, Grants, People, Assets, Queue, Batch, Item, HeldItem, Workflow, Machine)
"""The classes whose methods call the tray."""
CLASSES = {plain.__name__: view_class(plain) for plain in PLAIN_CLASSES}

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
