"""Write sections as one self-contained page, and as files for a paper."""

import re
from collections.abc import Sequence
from pathlib import Path

from byeglasses.evaluation.tables import as_latex
from byeglasses.faces.photos import write_photo
from byeglasses.files import write_csv, write_text
from byeglasses.pages import render
from byeglasses.pipeline.report.section import Section


def write_page(sections: Sequence[Section], path: Path) -> None:
    write_text(path, render("report.html", sections=sections))


def export(sections: Sequence[Section], folder: Path) -> None:
    for number, section in enumerate(sections, start=1):
        for table in section.tables:
            rows = (dict(zip(table.header, row, strict=True)) for row in table.rows)
            write_csv(folder / _file_name(number, table.title, "csv"), table.header, rows)
            write_text(folder / _file_name(number, table.title, "tex"), as_latex(table))
        for caption, svg in section.plots.items():
            write_text(folder / _file_name(number, caption, "svg"), svg)
        for caption, picture in section.pictures.items():
            write_photo(folder / _file_name(number, caption, "png"), picture)
    write_page(sections, folder / "report.html")


def _file_name(number: int, caption: str, suffix: str) -> str:
    words = re.findall(r"\w+", re.split(r"[(;]", caption)[0].lower())
    return f"{number}-{'-'.join(words)[:80]}.{suffix}"
