"""The report's plots, as SVG."""

import io
from collections.abc import Mapping, Sequence

import matplotlib as mpl
from matplotlib.figure import Figure

Series = Mapping[str, tuple[Sequence[float], Sequence[float]]]


def roc(curves: Series) -> str:
    figure = Figure((6.5, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, (far, tar) in curves.items():
        axes.semilogx(far, tar, "--" if name.endswith("removed") else "-", label=_plain(name))
    axes.set(xlabel="FAR", ylabel="TAR")
    axes.legend(fontsize=8)
    return _svg(figure)


def effects(series: Series, logarithmic: Sequence[bool], objective: str) -> str:
    """One panel for each searched setting, against the objective."""
    rows = (len(series) + 2) // 3
    figure = Figure((9, 2.6 * rows), layout="constrained")
    panels = figure.subplots(rows, 3, sharey=True, squeeze=False).ravel()
    for axes, (name, (values, scores)), log in zip(panels, series.items(), logarithmic, strict=False):
        axes.plot(values, scores, "o", markersize=4)
        axes.plot(values[:1], scores[:1], "*", markersize=11)
        axes.set(xlabel=_plain(name), xscale="log" if log else "linear")
    for axes in panels[len(series) :]:
        axes.remove()
    figure.supylabel(objective)
    return _svg(figure)


def front(points: Mapping[str, tuple[float, float]], best: Sequence[str], x_name: str, y_name: str) -> str:
    figure = Figure((6.5, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.plot(*zip(*points.values(), strict=True), "o")
    axes.plot(*zip(*sorted(points[name] for name in best), strict=True), "o-")
    for name, point in points.items():
        axes.annotate(_plain(name.split()[0]), point, xytext=(4, 4), textcoords="offset points", fontsize=8)
    axes.set(xlabel=x_name, ylabel=y_name)
    return _svg(figure)


def _plain(text: str) -> str:
    return text.replace("$", r"\$")  # not mathematics


def _svg(figure: Figure) -> str:
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    out = io.StringIO()
    with mpl.rc_context({"svg.hashsalt": "byeglasses"}):  # the same results give the same bytes
        figure.savefig(out, format="svg", metadata={"Date": None})
    return out.getvalue()
