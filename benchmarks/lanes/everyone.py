"""Which peers stand beside each set-up."""

from benchmarks.lanes.awa import Awa
from benchmarks.lanes.bare import BarePostgres, BareSqlite
from benchmarks.lanes.bullmq import BullMQ
from benchmarks.lanes.dbos import Dbos
from benchmarks.lanes.litequeue import Litequeue
from benchmarks.lanes.persist_queue import PersistQueue
from benchmarks.lanes.pgmq import Pgmq
from benchmarks.lanes.pgqueuer import PgQueuer
from benchmarks.lanes.simplebroker import SimpleBroker

QUEUES = {"sqlite": [PersistQueue, Litequeue], "postgres": [Pgmq, PgQueuer, Awa], "server": [BullMQ]}
"""The peers that hold an item until it is acknowledged."""
WAITERS = {"sqlite": [SimpleBroker, Dbos], "postgres": [Pgmq, PgQueuer, Dbos], "server": [BullMQ]}
BARE = {"sqlite": BareSqlite, "postgres": BarePostgres}
