"""What a check found. One that had nothing to look at fails, since it proved nothing."""

from dataclasses import dataclass


@dataclass
class Finding:
    claim: str
    # What was looked at, and how many of each.
    evidence: dict[str, int]
    breaches: list[str]

    @property
    def passed(self) -> bool:
        return not self.breaches and all(self.evidence.values())

    @property
    def summary(self) -> str:
        counts = ", ".join(f"{count:,} {what}" for what, count in self.evidence.items())
        if self.breaches:
            return f"{len(self.breaches):,} breaches ({counts})"
        return counts if self.passed else f"nothing was proved ({counts})"
