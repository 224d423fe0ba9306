"""Choosing among labelled files by what is known of them."""

from collections.abc import Mapping

from dctn_ext.data.dataset import Entry
from dctn_ext.data.delimited import to_number


def select_entries(
    entries: list[Entry], select: Mapping[str, object], defaults: Mapping[str, str]
) -> tuple[list[Entry], dict[Entry, str]]:
    """The entries that match every key, and why each other does not.

    A value is one, a list, or text with commas; ``all`` lifts a default. An entry without the fact passes, as a healthy
    bearing passes any severity.
    """
    facts = {entry: _facts(entry) for entry in entries}
    keys = sorted({key for each in facts.values() for key in each})
    asked = {key.strip().lower(): _values(value) for key, value in select.items()}
    for key, values in asked.items():
        if key not in keys:
            raise ValueError(f"the recordings cannot be selected by {key!r}; choose from {', '.join(keys)}")
        present = list(dict.fromkeys(each[key] for each in facts.values() if key in each))
        if absent := [value for value in values if value != "all" and not any(_same(value, each) for each in present)]:
            raise ValueError(f"no recording has {key}={absent[0]}; there are {', '.join(present[:20])}")
    wanted = {key: _values(value) for key, value in defaults.items()} | asked
    reasons = {
        entry: f"{key}={own[key]} is not selected"
        for entry, own in facts.items()
        for key, values in wanted.items()
        if key in own and not any(value == "all" or _same(value, own[key]) for value in values)
    }
    return [entry for entry in entries if entry not in reasons], reasons


def _facts(entry: Entry) -> dict[str, str]:
    numbers = {name: f"{value:.10g}" for name in ("rpm", "fs") if (value := getattr(entry, name))}
    labels = {name: getattr(entry, name) for name in ("type", "severity", "bearing", "condition")}
    return {key: value for key, value in (entry.facts | numbers | labels).items() if value}


def _values(value: object) -> list[str]:
    values = value if isinstance(value, list | tuple | set | range) else str(value).split(",")
    return [str(each).strip().lower() for each in values]


def _same(wanted: str, fact: str) -> bool:
    return wanted == fact.lower() or to_number(wanted) == to_number(fact)
