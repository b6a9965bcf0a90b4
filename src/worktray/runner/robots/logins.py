"""Keeps `worktray up` from repeating a refused login, which would lock the account."""

from contextlib import suppress

from worktray import Error, QueueNotFound
from worktray.model import limits
from worktray.protocol.operations.alerts import IsLoginRefused, RaiseAlert
from worktray.runner.connection import call
from worktray.runner.reporting import Log, MachineAlerts
from worktray.runner.robots.child import Child
from worktray.runner.robots.plan import Notice
from worktray.runner.robots.pool import RobotPool
from worktray.runner.robots.supervisor import Supervisor

_ADVICE = "No robot starts until the asset changes, or the alert is dismissed."


class Logins:
    """The logins of one queue's robots. The tray also knows of the refusals on other machines."""

    def __init__(self, pool: RobotPool, supervisor: Supervisor, alerts: MachineAlerts, log: Log) -> None:
        self._pool, self._supervisor, self._alerts, self._log = pool, supervisor, alerts, log
        self._unreported: list[Notice] = []
        self._is_barred = False

    def allowed(self, wanted: int, running: list[Child]) -> int:
        """How many more robots may start. The first one logs in alone, so that a wrong password is tried once."""
        if not self._pool.plan.session or wanted <= 0:
            return wanted
        self.report()
        question = IsLoginRefused.parse({"queue": self._pool.plan.queue, "machine": self._alerts.machine})
        was_barred, self._is_barred = self._is_barred, call(self._supervisor.tray, question)
        if self._is_barred and not was_barred:
            self._alerts.had_any = True
            self._log(f"Needs a person: The login was refused. {_ADVICE}", self._pool.plan.queue)
        if self._is_barred or self._unreported:
            return 0
        return wanted if any(child.board.has_begun_work for child in running) else int(not running)

    def note_refusal(self, refusal: Notice) -> None:
        self._alerts.had_any = True
        self._unreported.append(refusal)

    def report(self) -> None:
        """Raises the alert for each refusal. After an outage, the next call does."""
        with suppress(Error):
            while self._unreported:
                with suppress(QueueNotFound):
                    call(self._supervisor.tray, self._alert_for(self._unreported[0]))
                del self._unreported[0]

    def _alert_for(self, refusal: Notice) -> RaiseAlert:
        return RaiseAlert(
            queue=self._pool.plan.queue,
            kind="login_refused",
            subject=", ".join(sorted(refusal.assets.values()))[: limits.NAME_LENGTH] or "the login",
            text=self._log.hide(refusal.cause),
            asset_versions=list(refusal.assets),
        )
