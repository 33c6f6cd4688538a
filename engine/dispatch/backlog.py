"""How much work belongs in the broker, and which messages to give up on."""

from collections import Counter, deque
from collections.abc import Iterable

from engine.dispatch.limits import Limits
from engine.dispatch.survey import Survey
from engine.state.lanes import parse_lane

BACKLOG_SECONDS = 0.05
MAX_BACKLOG = 1024
PATIENCE_SECONDS = 0.25
MAX_DOUBLINGS = 4


class Pace:
    """A queue may hold as many messages as it got through in the last moment: dozens when its steps are quick."""

    def __init__(self) -> None:
        self._in_flight: dict[int, str] = {}
        self._ended: deque[tuple[float, str]] = deque()

    def note_sent(self, tickets: Iterable[tuple[int, str]]) -> None:
        self._in_flight.update(tickets)

    def forget(self, ticket_ids: Iterable[int]) -> None:
        for ticket_id in ticket_ids:
            self._in_flight.pop(ticket_id, None)

    def backlog(self, survey: Survey) -> dict[str, int]:
        before, self._in_flight = self._in_flight, {ticket.id: ticket.lane for ticket in survey.in_flight}
        self._ended.extend((survey.now, parse_lane(before[id]).queue) for id in before.keys() - self._in_flight.keys())
        while self._ended and self._ended[0][0] < survey.now - BACKLOG_SECONDS:
            self._ended.popleft()
        return {queue: min(count, MAX_BACKLOG) for queue, count in Counter(queue for _, queue in self._ended).items()}


def overdue(survey: Survey, limits: Limits) -> tuple[list[int], list[int]]:
    """Unclaimed tickets to put back among the ready ones: the surplus, and the lost.

    A queue that has slowed down or lost its workers gives back its surplus, which frees the quotas and lets a higher
    priority go first. A message that stays unclaimed beside a free slot was probably lost, and is sent again.
    """
    surplus: list[int] = []
    lost: list[int] = []
    excess: dict[str, int] = {}
    unclaimed = [each for each in survey.in_flight if not each.worker]
    if all(survey.now - each.sent_at < PATIENCE_SECONDS for each in unclaimed):
        return surplus, lost
    for ticket in sorted(unclaimed, key=lambda each: (each.priority, -each.id)):
        queue, waited = parse_lane(ticket.lane).queue, survey.now - ticket.sent_at
        excess[queue] = excess.get(queue, -limits.queue_room(queue)) - 1
        if excess[queue] >= 0:
            if waited >= PATIENCE_SECONDS:
                surplus.append(ticket.id)
        elif limits.free_slots[queue] and waited >= PATIENCE_SECONDS * 2 ** min(ticket.sends - 1, MAX_DOUBLINGS):
            lost.append(ticket.id)
    return surplus, lost
