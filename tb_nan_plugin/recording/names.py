"""Names that must not collide."""

from collections.abc import Callable, Iterable


def unused(name: str, is_taken: Callable[[str], bool]) -> str:
    """`name`, or else the first of `name#2`, `name#3`... that is free."""
    candidate, count = name, 1
    while is_taken(candidate):
        count += 1
        candidate = f"{name}#{count}"
    return candidate


def distinct(names: Iterable[str]) -> list[str]:
    """The names in order, with each repeat numbered."""
    taken: dict[str, None] = {}
    counts: dict[str, int] = {}  # so that many equal names are not counted up again for each
    for name in names:
        candidate = name
        while candidate in taken:
            counts[name] = counts.get(name, 1) + 1
            candidate = f"{name}#{counts[name]}"
        taken[candidate] = None
    return list(taken)
