"""Which differences between two surfaces would break a program written against the first."""

from operator import eq, ge, le


def includes(now, then):
    return set(then) <= set(now)


# Each takes a fact's value now and its value at the release.
STILL_HOLDS = {
    "kind": eq,
    "type": eq,
    "default": lambda now, then: now == then and (type(now) is bool) == (type(then) is bool),
    "position": eq,
    "sets": eq,
    "keyword": ge,
    "repeatable": eq,
    "required": le,
    "accepts": includes,
    "values": includes,
    "bases": includes,
    "least": le,
    "most": ge,
}
# These restrict what a caller may give, so to drop one is to accept more.
RESTRICTIONS = {"required", "accepts", "least", "most", "values"}


def breaks(released, current):
    """One line for each break. Additions are none, unless old callers would have to supply them."""
    found = []
    for name, facts in released.items():
        if name in current:
            found += _changes(name, facts, current[name])
        elif _parent(name) in current or not _parent(name):
            found.append(f"{name}: is gone")
    for name, facts in current.items():
        was_required = released.get(name, {}).get("required")
        if facts.get("required") and not was_required and _parent(name) in released:
            found.append(f"{name}: is newly required")
    return found


def _changes(name, released, current):
    for fact, then in released.items():
        if fact not in current:
            if fact not in RESTRICTIONS:
                yield f"{name}: {fact} was {then!r}, and there is none now"
        elif not STILL_HOLDS[fact](current[fact], then):
            yield f"{name}: {fact} was {then!r}, and is {current[fact]!r}"


def _parent(name):
    return name.rpartition(" > ")[0]
