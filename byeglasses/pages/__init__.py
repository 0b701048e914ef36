"""Self-contained HTML pages. Every value is escaped, and pictures are embedded."""

import base64
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from byeglasses.faces.photos import Pixels, encode


def render(template: str, **values: Any) -> str:
    environment = Environment(loader=PackageLoader(__name__, ""), autoescape=True, undefined=StrictUndefined)
    environment.filters |= {"jpeg": _jpeg, "svg": _svg}
    return environment.get_template(template).render(values)


def _jpeg(picture: Pixels | bytes) -> str:
    content = picture if isinstance(picture, bytes) else encode(picture, ".jpg")
    return "data:image/jpeg;base64," + base64.b64encode(content).decode()


def _svg(text: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(text.encode()).decode()
