"""Working days: a country's official ones, and a team's own changes to them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import TYPE_CHECKING

from django.utils.translation import gettext as _

if TYPE_CHECKING:
    from holidays import HolidayBase

# A country whose list of swapped working days ends before this year has given up the practice.
_STILL_SWAPPING_IN = 2025


@dataclass(frozen=True)
class Calendar:
    name: str
    own_dates: Mapping[date, bool] = field(default_factory=dict)

    def is_working_day(self, day: date) -> bool:
        if day in self.own_dates:
            return self.own_dates[day]
        return _official(self.name, day.year).is_working_day(day)


@cache
def is_estimated(name: str, year: int) -> bool:
    """Whether the holidays package lacks the year's official days off."""
    official = _official(name, year)
    if not official.start_year <= year <= official.end_year:
        return True
    if getattr(official, "has_substituted_holidays", False):
        announced = max(getattr(official, "special_public_holidays", ()), default=0)
        if _STILL_SWAPPING_IN <= announced < year:
            return True
    return any("estimated" in holiday for day, holiday in official.items() if day.year == year)


@cache
def clean_calendar_name(name: str) -> str:
    """Return the name as it is stored, such as CN-workdays or DE-BY-workdays, or raise ValueError."""
    try:
        place = re.fullmatch(r"([A-Z]{2}(?:-[A-Z0-9]+)?)-WORKDAYS", name.strip().upper())
        if place:
            _official(f"{place[1]}-workdays", _STILL_SWAPPING_IN)
            return f"{place[1]}-workdays"
    except NotImplementedError:
        pass
    raise ValueError(_("Unknown calendar. Use a country's code, as in CN-workdays, or add a region: DE-BY-workdays."))


@cache
def _official(name: str, year: int) -> "HolidayBase":
    import holidays  # Slow to import, and most schedules have no calendar.

    country, _dash, region = name.removesuffix("-workdays").partition("-")
    # A day off in January can be made up for in December, and the package files that under the later year.
    return holidays.country_holidays(country, subdiv=region or None, years=(year, year + 1), language="en_US")
