"""YAML as dicts, lists and text. No scalar is given a type, so a host `no` or `010` stays so."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import yaml

from ...errors import InputError
from .limits import MAX_ALIASED, MAX_DEPTH

_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_ENDS = (yaml.MappingEndEvent, yaml.SequenceEndEvent, yaml.StreamEndEvent)


def load_yaml(text: str, name: str) -> Any:
    try:
        documents = _ValueBuilder(text, name).documents()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        line = min(mark.line + 1 if mark else 1, text.rstrip().count("\n") + 1)
        hint = "Check the indentation and the brackets; the file may be cut off."
        if mark and re.match(r"\w\[", text[mark.index - 1 : mark.index + 1]):
            hint = 'Inside brackets or braces, put a host range in quotes: "h[1-4]".'
        elif mark and text[mark.index : mark.index + 1] == "\t":
            hint = "Indent with spaces, not tabs."
        raise InputError(
            f"{name}:{line}: this is not valid YAML: {error.problem}. {hint}"
        ) from None
    except (yaml.YAMLError, UnicodeError) as error:
        position = getattr(error, "position", 0)
        line = text.encode(errors="replace").count(b"\n", 0, position) + 1
        raise InputError(f"{name}:{line}: YAML allows no control character. Remove it.") from None
    if len(documents) > 1:
        raise InputError(f"{name} holds {len(documents)} YAML documents. Keep one.")
    return documents[0] if documents else None


def line_of(text: str, path: Sequence[str | int]) -> int:
    """The line of the value that these keys and positions lead to, in YAML or JSON."""
    line = 1
    with suppress(yaml.YAMLError, UnicodeError, StopIteration):
        events: Iterator[Any] = yaml.parse(text, _LOADER)
        event: Any = next(event for event in events if isinstance(event, yaml.NodeEvent))
        line = event.start_mark.line + 1
        for step in path:
            if isinstance(event, yaml.MappingStartEvent):
                while getattr(key := _member(events), "value", None) != step:
                    _skip(next(events), events)
                event, line = next(events), key.start_mark.line + 1
            elif isinstance(event, yaml.SequenceStartEvent):
                for _ in range(int(step)):
                    _skip(next(events), events)
                event = next(events)
                line = event.start_mark.line + 1
    return line


def _member(events: Iterator[Any]) -> Any:
    if isinstance(event := next(events), _ENDS):
        raise StopIteration
    return event


def _skip(event: Any, events: Iterator[Any]) -> None:
    depth = 1 if isinstance(event, yaml.CollectionStartEvent) else 0
    while depth:
        event = next(events)
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, _ENDS):
            depth -= 1


class _ValueBuilder:
    """Builds on PyYAML's events.

    The fast loaders of PyYAML and ruamel.yaml crash on deep nesting, and refuse a redefined anchor.
    """

    def __init__(self, text: str, name: str) -> None:
        self._events = yaml.parse(text, _LOADER)
        self._text, self._name = text, name
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = self._aliased = 0

    def documents(self) -> list[Any]:
        found = (self._value(e, 0) for e in self._events if isinstance(e, yaml.NodeEvent))
        return [document for document in found if document is not None]

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if depth > MAX_DEPTH:
            raise self._error(event, f"values nest more than {MAX_DEPTH} deep. Flatten them.")
        if event.tag and "python/" in event.tag:
            raise self._error(event, f"the tag {event.tag} is not allowed. Write a plain value.")
        before = self._values
        self._values += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.value or event.style else None
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in self._members()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        written: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for event in self._members():
            key, value = self._value(event, depth), self._value(next(self._events), depth)
            if not isinstance(key, str):
                raise self._error(event, "a key must be a name. Put it in quotes.")
            if value is None and key[:1].isdigit() and self._follows_a_decimal_comma(event):
                last = next(reversed(written), "")
                if isinstance(written.get(last), str):
                    written[last] += f",{key}"
                    continue
            if key in written:
                raise self._error(event, f'"{key}" is given twice. Keep one.')
            bases = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(base, dict) for base in bases):
                for base in reversed(bases):
                    inherited |= base
            else:
                written[key] = value
        return inherited | written

    def _follows_a_decimal_comma(self, event: Any) -> bool:
        """YAML reads {rack: 2,5Gbps} as two members, the second with no value."""
        at = event.start_mark.index
        return bool(re.fullmatch(r"\d,", self._text[at - 2 : at]))

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(event, f"*{event.anchor} has no anchor. Define it above.")
        value, count = self._anchors[event.anchor]
        self._values += count
        self._aliased += count
        if self._aliased > MAX_ALIASED:
            raise self._error(
                event, f"aliases expand to more than {MAX_ALIASED:,} values. Use fewer."
            )
        return value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), _ENDS):
            yield event

    def _error(self, event: Any, message: str) -> InputError:
        return InputError(f"{self._name}:{event.start_mark.line + 1}: {message}")
