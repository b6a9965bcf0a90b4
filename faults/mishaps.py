"""The faults. Each does its harm to a site, lets it last a while, and mends it as an operator would."""

import resource
import time
from contextlib import suppress

import psutil

from faults.actors import LEASE
from tests.support.needs import eventually
from tests.support.proxy import COMMIT


def one_round(site):
    """The faults that apply to this site. The cheap ones come more often."""
    faults = [kill_actor, freeze_actor] * 3 + [fill_disk]
    if site.office:
        faults += [kill_up, freeze_up, kill_robot_of_up, drain_machine, restart_machine]
    if site.servers:
        faults += [kill_server, freeze_server]
    if site.proxies:
        faults += [drop_connections, drop_answers] * 3
    if site.replicas:
        faults += [restart_postgres, fail_over]
    return faults


def kill_actor(site, dice):
    dice.choice(site.actors).kill_and_restart()


def kill_server(site, dice):
    server = dice.choice(site.servers)
    server.kill_and_restart()
    server.wait_until_it_serves()


def freeze_actor(site, dice):
    _freeze(dice.choice([actor for actor in site.actors if not actor.name.startswith("dispatcher")]), dice)


def freeze_server(site, dice):
    _freeze(dice.choice(site.servers), dice)


def kill_up(site, dice):
    dice.choice(site.office.ups).kill_and_restart()


def freeze_up(site, dice):
    _freeze(dice.choice(site.office.ups), dice)


def kill_robot_of_up(site, dice):
    if robots := site.office.robots():
        with suppress(psutil.NoSuchProcess):
            dice.choice(robots).kill()


def drain_machine(site, dice):
    site.office.operator.drain_for_a_while(dice)


def restart_machine(site, dice):
    site.office.operator.restart(dice)


def _freeze(process, dice):
    thaw = process.freeze()
    time.sleep(dice.uniform(1.1, 3) * LEASE)  # after two leases, another robot may have the retry
    thaw()


def drop_connections(site, dice):
    for proxy in site.proxies:
        proxy.cut()


def drop_answers(site, dice):
    for proxy in site.proxies:
        markers = [b"POST"] if proxy.url.startswith("http") else [COMMIT, b"robot-", b"workflow-", b""]
        proxy.lose_answer(to=dice.choice(markers), times=dice.randint(1, 10))


def fill_disk(site, dice):
    """No file can be written past a size, which lies within the write-ahead log."""
    (_fill_postgres_disk if site.replicas else _fill_sqlite_disk)(site, dice)


def _fill_sqlite_disk(site, dice):
    size = dice.randint(200_000, 4_000_000)
    for limit, seconds in ((size, dice.uniform(0.2, 0.8)), (resource.RLIM_INFINITY, 0)):
        for process in site.servers or site.actors:
            process.limit_file_size(limit)
        time.sleep(seconds)


def _fill_postgres_disk(site, dice):
    with site.replicas.one_at_a_time:
        primary = site.replicas.primary
        primary.stop()
        before = primary.failed_writes()
        primary.start_with_little_room(dice.randint(100_000, 400_000))
        with suppress(AssertionError):
            eventually(lambda: primary.failed_writes() > before, 5)
        time.sleep(0.3)
        primary.crash()
        primary.start()


def restart_postgres(site, dice):
    with site.replicas.one_at_a_time:
        site.replicas.primary.crash()
        site.replicas.primary.start()


def fail_over(site, dice):
    """Every other time, the standby is away at first, and the primary shows commits that the standby never gets."""
    replicas = site.replicas
    with replicas.one_at_a_time:
        if is_away := dice.random() < 0.5:
            replicas.standby.crash()
            time.sleep(0.2)
            replicas.primary.crash()
            replicas.primary.start()
            time.sleep(1)
        replicas.primary.crash()
        if is_away:
            replicas.standby.start()
        replicas.promote()
