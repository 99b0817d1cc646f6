"""A section's own controls. Asking for a value is what puts its control on the page."""

from collections.abc import Iterable, Mapping
from typing import Any

from linewise.web.analysis import Content


class Settings:
    """``given`` holds what the user has set. A value that is no longer on offer goes back to the default."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.given = given
        self.controls: list[Content] = []

    @property
    def names(self) -> list[str]:
        """The settings that have been asked for so far."""
        return [control["name"] for control in self.controls]

    def choice(self, name: str, title: str, choices: Mapping[Any, str] | Iterable[str]) -> Any:
        """One of some values, by default the first. A mapping gives their titles."""
        titled = list(choices.items() if isinstance(choices, Mapping) else ((c, c) for c in choices))
        value = next((value for value, _ in titled if name in self.given and value == self.given[name]), titled[0][0])
        self.controls.append({"control": "choice", "name": name, "title": title, "value": value, "choices": titled})
        return value

    def optional(self, name: str, title: str, choices: Iterable[str], none: str = "None") -> str | None:
        """One of some names, or none of them. Without any names there is no control."""
        titled: dict[str | None, str] = {name: name for name in choices}
        chosen: str | None = self.choice(name, title, {None: none, **titled}) if titled else None
        return chosen

    def flag(self, name: str, title: str, default: bool = False) -> bool:
        """A box to tick."""
        value = self.given.get(name, default) is True
        self.controls.append({"control": "flag", "name": name, "title": title, "value": value})
        return value

    def text(self, name: str, title: str, hint: str = "") -> str:
        """Typed text, stripped."""
        value = str(self.given.get(name) or "").strip()
        self.controls.append({"control": "text", "name": name, "title": title, "value": value, "hint": hint})
        return value
