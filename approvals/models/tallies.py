"""Calls added up, so that a page costs the same however many there have been."""

from django.db import models


class TallyMark(models.Model):
    """One row: the last call and event that the tallies include."""

    last_call = models.BigIntegerField(default=0)
    last_event = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"call {self.last_call}, event {self.last_event}"


class Tally(models.Model):
    # In seconds since 1970.
    start = models.BigIntegerField()
    count = models.BigIntegerField()

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.count} from {self.start}"


class DecisionTally(Tally):
    """By quarter of an hour, which every time zone's midnight falls on."""

    # 0 for all agents together.
    agent_id = models.BigIntegerField()
    decision = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent_id", "start", "decision"], name="one_decision_tally")]


class ToolTally(Tally):
    """Kept both by hour and by day; `span` is the length in seconds."""

    span = models.IntegerField()
    decision = models.TextField()
    tool_id = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["decision", "span", "start", "tool_id"], name="one_tool_tally")]


class WaitTally(Tally):
    """How long people took to decide, by hour and by day."""

    span = models.IntegerField()
    seconds = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["span", "start", "seconds"], name="one_wait_tally")]


class UseTally(Tally):
    """What each agent tried, by day."""

    agent_id = models.BigIntegerField()
    tool_id = models.BigIntegerField()
    actions = models.TextField()
    reason = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent_id", "start", "tool_id", "actions", "reason"], name="one_use_tally")
        ]


class NameTally(Tally):
    """Names that fitted no tool, by day."""

    agent_id = models.BigIntegerField()
    source = models.TextField()
    name = models.TextField()
    last = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["start", "agent_id", "source", "name"], name="one_name_tally")]
