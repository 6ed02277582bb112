"""Seeded near misses of good values: far likelier than random text to pass a test and fool its consumer."""

import random


def mutations(seeds, pieces, count):
    chance = random.Random(1)
    found = set()
    for _ in range(count):
        value = chance.choice(seeds)
        for _ in range(chance.randint(1, 4)):
            at = chance.randint(0, len(value))
            value = value[:at] + chance.choice(pieces) + value[at + chance.choice([0, 0, 0, 1, 3]) :]
        found.add(value)
    return sorted(found)


def passing(passes, seeds, pieces, count):
    values = [value for value in mutations(seeds, pieces, count) if passes(value)]
    assert len(values) > 200, "too few values pass for the comparison to mean anything"
    return values
