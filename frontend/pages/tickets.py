"""What the tickets say of the steps that have not ended."""

from collections import Counter, defaultdict

from django.db.models import Count, QuerySet

from engine.models import Ticket
from engine.state.lanes import parse_lane


def awaiting_approval(tickets: QuerySet[Ticket]) -> QuerySet[Ticket]:
    return tickets.filter(status=Ticket.Status.HELD, spec__task="approval")


def load_by(key: str, tickets: QuerySet[Ticket]) -> dict[str, Counter[str]]:
    """For each queue or pool, its tickets by status."""
    load: dict[str, Counter[str]] = defaultdict(Counter)
    counted = tickets.filter(status__in=[Ticket.Status.READY, Ticket.Status.SENT]).values_list("lane", "status")
    for lane, status, count in counted.annotate(Count("id")):
        load[getattr(parse_lane(lane), key)][status] += count
    return load
