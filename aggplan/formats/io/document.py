"""A YAML or JSON file, walked by fields that know where they stand."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from ...errors import InputError, did_you_mean
from ...runtime.inputs.tables import name_key
from .limits import MAX_DEPTH

T = TypeVar("T")

_NOTHING = (None, "null", "Null", "NULL", "~")
_WITH_LINE = re.compile(r":\d+$")
_JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*(\[\s*)*(\{\s*"|["\]]))')


class Field(NamedTuple):
    """A value in a document. Its line is looked up only for an error."""

    value: Any
    name: str
    source: str | None = None
    path: tuple[str | int, ...] = ()
    first_line: int = 1

    def __bool__(self) -> bool:
        return self.value not in _NOTHING

    def __str__(self) -> str:
        """The file and line, or the path to the value where there is no file."""
        if self.source is None:
            steps = () if _WITH_LINE.search(self.name) else self.path
            return self.name + "".join(f"[{step!r}]" for step in steps)
        from .yaml_values import line_of

        return f"{self.name}:{line_of(self.source, self.path) + self.first_line - 1}"

    def error(self, message: str) -> InputError:
        return InputError(f"{self}: {message}")

    def has(self, *keys: str) -> bool:
        """Whether this is a mapping with any of the keys."""
        return isinstance(self.value, Mapping) and any(map(self._spelling, keys))

    def get(self, key: str) -> "Field":
        """The member under a key, whatever its case. A missing one is false."""
        if self and (spelling := self._spelling(key)):
            return self._child(spelling, self.value[spelling])
        return self._replace(value=None)

    def need(self, key: str) -> "Field":
        if (member := self.get(key)).value is None:
            raise self.error(f'"{key}" is missing or empty. Add it; the file may be cut off.')
        return member

    def only(self, keys: Iterable[str]) -> None:
        """Refuse other keys, so that a misspelt one is not passed over."""
        allowed, seen = list(keys), set()
        for key, member in self.members():
            if key not in allowed and name_key(key) not in map(name_key, allowed):
                hint = did_you_mean(key, allowed)
                raise member.error(f'unknown key "{key}".{hint} Use: {", ".join(allowed)}.')
            if key.lower() in seen:
                raise member.error(f'"{key}" is given twice. Keep one.')
            seen.add(key.lower())

    def members(self) -> Iterator[tuple[str, "Field"]]:
        for key, value in self._mapping().items() if self else ():
            yield str(key), self._child(key, value)

    def items(self) -> Iterator["Field"]:
        if self and not isinstance(self.value, list | tuple):
            raise self._wrong_kind("a list")
        return (self._child(at, value) for at, value in enumerate(self.value if self else ()))

    def one_or_more(self) -> Iterator["Field"]:
        """The items of a list, or a value that stands alone."""
        return self.items() if isinstance(self.value, list | tuple | None) else iter([self])

    def text(self) -> str:
        if isinstance(self.value, bool) or not isinstance(self.value, str | int | float):
            raise self._wrong_kind("a name or a number")
        if not (text := str(self.value).strip()):
            raise self.error("a value is empty. Fill it in.")
        return text

    def optional_text(self) -> str | None:
        return self.text() if self and self.value != "" else None

    def parse(self, parser: Callable[[str], T]) -> T:
        text = self.text()
        try:
            return parser(text)
        except InputError as error:
            raise self.error(str(error)) from None

    def optional(self, parser: Callable[[str], T]) -> T | None:
        return self.parse(parser) if self else None

    def _spelling(self, key: str) -> str | None:
        if key in (mapping := self._mapping()):
            return key
        wanted = name_key(key)
        return next((other for other in mapping if name_key(str(other)) == wanted), None)

    def _mapping(self) -> Mapping[str, Any]:
        if not isinstance(self.value, dict | Mapping):
            raise self._wrong_kind("keys with values")
        return self.value

    def _child(self, step: str | int, value: Any) -> "Field":
        child = Field(value, self.name, self.source, (*self.path, step), self.first_line)
        if len(child.path) > MAX_DEPTH:
            raise self.error(f"values nest more than {MAX_DEPTH} deep. Flatten them.")
        return child

    def _wrong_kind(self, wanted: str) -> InputError:
        kinds = {dict: "keys with values", list: "a list", type(None): "nothing"}
        found = kinds.get(type(self.value)) or f'"{self.value!s:.60}"'
        key = next((f' in "{step}"' for step in self.path[::-1] if isinstance(step, str)), "")
        return self.error(f"found {found}{key}. Write {wanted} there.")


def load_document(text: str, name: str, first_line: int = 1) -> Field:
    """Every number is kept as the text that was written."""
    if _JSON_START.match(text):
        return Field(_load_json(text, name, first_line), name, text, (), first_line)
    from .yaml_values import load_yaml

    return Field(load_yaml("\n" * (first_line - 1) + text, name), name, text, (), first_line)


def _load_json(text: str, name: str, first_line: int) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise KeyError(key)
        return mapping

    try:
        return json.loads(
            text, object_pairs_hook=unique, parse_int=str, parse_float=str, parse_constant=str
        )
    except RecursionError:
        raise InputError(
            f"{name}:{first_line}: values nest more than {MAX_DEPTH} deep. Flatten them."
        ) from None
    except KeyError as error:
        from .yaml_values import load_yaml

        # The YAML reader can tell the line.
        load_yaml("\n" * (first_line - 1) + text, name)
        raise InputError(f'{name}: "{error.args[0]}" is given twice. Keep one.') from None
    except json.JSONDecodeError as error:
        line = min(error.lineno, text.rstrip().count("\n") + 1) + first_line - 1
        raise InputError(f"{name}:{line}: {_json_fault(error)}") from None


def _json_fault(error: json.JSONDecodeError) -> str:
    text, at = error.doc, error.pos
    if at >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
        return "the JSON is cut off. Copy all of it again."
    # Python 3.13 points at the comma, and earlier releases at the bracket.
    if "trailing comma" in error.msg or (text[at] in "]}" and text[:at].rstrip().endswith(",")):
        return "JSON allows no comma before a closing bracket. Remove it."
    return (
        f"this is not valid JSON: {error.msg.lower().removesuffix(' at')} at column {error.colno}. "
        "Correct it; the file may be cut off."
    )
