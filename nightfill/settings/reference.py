"""The settings as users meet them: the commented file that `init` writes, and docs/settings.md.

Write that page again with `python -m nightfill.settings.reference > docs/settings.md`.
"""

import inspect
import json
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from nightfill.settings import Settings
from nightfill.settings.loading import section_in

_INTRODUCTION = """# Settings

A home's settings are in `nightfill.toml`. Each has a default, so the file is optional, and an
unknown key is an error. `nightfill init` writes them all as comments. This page is generated from
`nightfill/settings/`.
"""


@dataclass(frozen=True)
class _Setting:
    name: str
    doc: str
    default: str
    """As TOML, or "" if it has none."""
    example: str


@dataclass(frozen=True)
class _Table:
    heading: str
    doc: str
    settings: list[_Setting]


def commented_file() -> str:
    """Return a nightfill.toml in which every setting is a comment."""
    lines = ["# The settings of this home. To change one, remove the # before it and edit it."]
    for table in _tables(Settings):
        # A plain section's heading is live, so that a setting needs only its own # removed.
        is_plain = re.fullmatch(r"\[\w+\]", table.heading)
        lines += ["", "", *_comment(table.doc), table.heading if is_plain else f"#{table.heading}"]
        for setting in table.settings:
            is_empty = setting.default in ("", "[]", "{}")
            value = (setting.example if is_empty else "") or setting.default or "..."
            lines += ["", *_comment(setting.doc), f"#{setting.name} = {value}"]
    return "\n".join(lines) + "\n"


def reference_page() -> str:
    """Return the page that documents every setting."""
    lines = [_INTRODUCTION]
    for table in _tables(Settings):
        lines += [f"## `{table.heading}`", "", table.doc, ""]
        lines += ["| Setting | Default | Meaning |", "| --- | --- | --- |"]
        lines += [*map(_row, table.settings), ""]
    return "\n".join(lines)


def _row(setting: _Setting) -> str:
    example = f" Example: `{setting.example}`" if setting.example else ""
    default = f"`{setting.default}`" if setting.default else ""
    cells = [f"`{setting.name}`", default, setting.doc + example]
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _tables(model: type[BaseModel], prefix: str = "") -> Iterator[_Table]:
    for name, field in model.model_fields.items():
        section = section_in(field.annotation)
        if section is None:
            continue
        own = {k: v for k, v in section.model_fields.items() if not section_in(v.annotation)}
        settings = [_setting(key, value) for key, value in own.items()]
        heading = _heading(prefix + name, field.annotation)
        yield _Table(heading, _one_line(section.__doc__), settings)
        yield from _tables(section, f"{prefix}{name}.")


def _heading(path: str, annotation: Any) -> str:
    if get_origin(annotation) is dict:
        return _heading(f"{path}.<name>", get_args(annotation)[1])
    return f"[[{path}]]" if get_origin(annotation) is tuple else f"[{path}]"


def _setting(name: str, field: FieldInfo) -> _Setting:
    has_default = not field.is_required() and not field.default_factory
    default = _toml(field.default) if has_default and field.default is not None else ""
    example = _toml(field.examples[0]) if field.examples else ""
    return _Setting(name, _one_line(field.description), default, example)


def _toml(value: Any) -> str:
    value = to_jsonable_python(value)
    if isinstance(value, dict):
        keys = (key if re.fullmatch(r"[\w-]+", key, re.ASCII) else _toml(key) for key in value)
        pairs = (f"{key} = {_toml(item)}" for key, item in zip(keys, value.values(), strict=True))
        return "{ " + ", ".join(pairs) + " }" if value else "{}"
    return json.dumps(value, ensure_ascii=False)


def _one_line(text: str | None) -> str:
    return " ".join(inspect.cleandoc(text or "").split())


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, 100, initial_indent="# ", subsequent_indent="# ")


if __name__ == "__main__":
    print(reference_page(), end="")
