"""A serializer for the models whose lists are long."""

from datetime import tzinfo
from functools import cached_property
from typing import Any

from django.db.models import DateTimeField
from django.utils.timezone import get_current_timezone
from rest_framework import serializers


class MomentField(serializers.DateTimeField):
    def default_timezone(self) -> tzinfo:
        """Asked for once: DRF would look it up for each value, which takes a tenth of a list's time."""
        self.timezone = get_current_timezone()
        return self.timezone


class RowSerializer(serializers.ModelSerializer[Any]):
    serializer_field_mapping = {**serializers.ModelSerializer.serializer_field_mapping, DateTimeField: MomentField}

    @cached_property
    def _readable_fields(self) -> list[Any]:
        """DRF would work them out again for each row of a list."""
        return list(super()._readable_fields)
