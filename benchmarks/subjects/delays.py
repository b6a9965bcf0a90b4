"""The main jobs on a slower disk and over a slower network. The delays set the rates, so each lane runs once."""

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from unittest.mock import patch

from benchmarks.delays import slow_syncs
from benchmarks.harness import benchmark
from benchmarks.lab import Lab
from benchmarks.subjects import peers

_JOBS = (peers.ADD, peers.ROBOT, peers.SIXTEEN)


@benchmark("delays.disk")
def disk(lab, setup):
    """With 1 ms added to each sync"""
    # The delay is a library that a process loads as it starts.
    with (
        slow_syncs(0.001) as variables,
        patch.dict(os.environ, variables),
        ProcessPoolExecutor(1, get_context("spawn")) as process,
    ):
        rows = process.submit(_races, lab.scale, setup).result()
    yield from rows


@benchmark("delays.network", on=["postgres", "server"])
def network(lab, setup):
    """With 2 ms added to each round trip"""
    yield from _races(lab.scale, setup, round_trip=0.002)


def _races(scale, setup, round_trip=0):
    with Lab(scale, rounds=1, round_trip=round_trip) as lab:
        return [peers.race(lab, setup, job) for job in _JOBS]
