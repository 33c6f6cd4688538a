"""Processes that a test starts. A mark in their environment finds descendants that have lost their parent."""

import os
import signal
import uuid

from config.stack.process import Part, family, is_alive, kill_marked, marked, send

MARK = "TEST_PROCESS_MARK"
# Under xdist it extends the controller's, which can then clear up after a worker that was interrupted.
SESSION_MARK = os.environ.get(MARK, "") + uuid.uuid4().hex


class Process(Part):
    """Has `pid`, `log`, `running`, `exit_code`, `start()` to run it again, and `stop()` for a graceful end."""

    def __init__(self, name, command, env, **options):
        self.mark = f"{SESSION_MARK}-{uuid.uuid4().hex}"
        super().__init__(name, command, {**env, MARK: self.mark}, grace=60, **options)

    def tree(self):
        """The live psutil processes that are this one or came from it."""
        return [
            process for process in dict.fromkeys(family(self.process) + marked(MARK, self.mark)) if is_alive(process)
        ]

    def signal(self, number):
        send([self.process], number)

    def signal_tree(self, number):
        send(self.tree(), number)

    def kill(self):
        """End the whole tree at once, as a power cut would."""
        self.signal_tree(signal.SIGSTOP)  # or one member could react to another's death
        kill_marked(MARK, self.mark)
        self.stop()
