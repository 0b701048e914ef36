"""One part of a report, before it is given a format."""

from dataclasses import dataclass, field

from byeglasses.evaluation.tables import Table
from byeglasses.faces.photos import Pixels


@dataclass
class Section:
    title: str
    text: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    plots: dict[str, str] = field(default_factory=dict)  # SVG, by caption
    pictures: dict[str, Pixels] = field(default_factory=dict)
