"""All that one run is made of, on loopback: the database, the servers, the proxies between them, and the actors."""

import worktray
from faults import accounts, actors, transfers
from faults.listener import Listener
from faults.processes import Actor, Server, reserve_port
from faults.replicas import Replicas, url_of_both
from tests.support.proxy import Proxy

KINDS = ("sqlite", "postgres", "server-sqlite", "server-postgres")
_CAST = {"dispatcher": 2, "robot": 3, "batch-robot": 1, "clerk": 2, "workflow": 3, "payer": 2, "approver": 1}
_CAST |= {"teller": 2}
_OPERATOR = {"role": "operator", "groups": actors.GROUP}
_RIGHTS = {"batch-robot": {"role": "robot"}, "robot": {"role": "robot"}, "payer": {"role": "admin"}}
"""For those who ask for approvals, which no operator may."""
_MODULES = dict.fromkeys(transfers.ROLES, "faults.transfers") | {"teller": "faults.accounts"}


class Site:
    def __init__(self, stack, folder, kind, seed, items_a_second=0):
        self._stack, self.folder = stack, folder
        self.replicas, self.servers, self.proxies = None, [], []
        self.database = url = str(folder / "work.db")
        if kind.endswith("postgres"):
            self.replicas = Replicas(stack)
            nodes = [self.replicas.primary.url(), self.replicas.standby.url()]
            self.database = f"{url_of_both(*nodes)}?target_session_attrs=read-write"
            url = url_of_both(*map(self._behind_proxy, nodes))
        tokens, urls = self._set_up(), [url]
        self.listener = Listener(stack, self.database)
        if kind.startswith("server"):
            servers = [Server(folder, f"server-{number}", url, reserve_port(stack)) for number in range(2)]
            self.servers = list(map(stack.enter_context, servers))
            urls = [self._behind_proxy(server.url) for server in self.servers]
        self.urls, self.office = urls, None
        self.wait_for_servers()
        self.actors = []
        for role, count in _CAST.items():
            for number in range(count):
                orders = {"role": role, "number": number, "url": urls[number % len(urls)], "token": tokens[role]}
                orders |= {"seed": seed, "items_a_second": items_a_second}
                module = _MODULES.get(role, "faults.actors")
                actor = Actor(folder, f"{role}-{number}", module, **orders)
                self.actors.append(stack.enter_context(actor))

    def wait_for_servers(self):
        for server in self.servers:
            server.wait_until_it_serves()

    def tell_actors(self, order):
        (self.folder / order).touch()

    def have_all_heeded(self, order):
        return all((self.folder / f"{order}.{actor.name}").exists() or not actor.is_running() for actor in self.actors)

    def _behind_proxy(self, url):
        self.proxies.append(proxy := self._stack.enter_context(Proxy(url)))
        return proxy.url

    def _set_up(self):
        with worktray.connect(self.database) as tray:
            for name, settings in (actors.QUEUES | {transfers.QUEUE: transfers.SETTINGS}).items():
                tray.create_queue(name, **settings)
            tray.create_queue(accounts.QUEUE, **accounts.SETTINGS)
            for instance in actors.INSTANCES:
                with tray.start_workflow(id=instance) as flow:
                    flow.create_mailbox(actors.MAILBOX)
            return {role: tray.tokens.create(role, **_RIGHTS.get(role, _OPERATOR)) for role in _CAST}
