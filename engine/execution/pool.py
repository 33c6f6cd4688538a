"""Celery's prefork pool, fitted to processes that the warden kills as a matter of course."""

from functools import partial
from typing import Any

from celery.concurrency import prefork
from celery.concurrency.asynpool import AsynPool

REAP_SECONDS = 0.05


class Pool(AsynPool):
    def WorkerProcess(self, worker: Any) -> Any:
        process = super().WorkerProcess(worker)
        process._controlled_termination = True  # or each timeout and cancel is logged as an error
        return process

    def _event_process_exit(self, hub: Any, proc: Any) -> None:
        """A dying process closes its files before it can be reaped, and Celery would look again only after 5 s."""
        super()._event_process_exit(hub, proc)
        if proc in self._pool:
            hub.call_later(REAP_SECONDS, self._event_process_exit, hub, proc)

    def _create_write_handlers(self, hub: Any) -> None:
        super()._create_write_handlers(hub)
        self.on_poll_start = partial(self._hand_out, hub)

    def _hand_out(self, hub: Any) -> None:
        """An idle process's pipe has room. Celery would ask epoll about every pipe, at every turn of its loop."""
        if self.outbound_buffer and (idle := self._all_inqueues - self._active_writes - self._busy_workers):
            hub.consolidate_callback(list(idle)[: len(self.outbound_buffer)])

    def _worker_active(self, worker: Any) -> bool:
        """The autoscaler must also spare a process whose acceptance of a message has not been read yet."""
        return worker.inqW_fd in self._busy_workers or super()._worker_active(worker)

    def flush(self) -> None:
        """On losing Redis, Celery would take such a process for idle, though it goes on to run the attempt."""
        busy = [process for process in self._pool if process.inqW_fd in self._busy_workers]
        super().flush()
        self._busy_workers.update(process.inqW_fd for process in busy if process in self._pool)


class TaskPool(prefork.TaskPool):
    Pool = Pool
