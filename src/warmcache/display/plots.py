"""Plots for the lessons."""

import io
from collections.abc import Mapping

from IPython.display import Image
from matplotlib.figure import Figure

from warmcache.display.markup import COLOURS

Bars = Mapping[str, Mapping[str, float]]  # bar -> stage -> seconds

# Hatches keep the stages apart without colour.
_STAGES = {
    "trace": ("#f0e442", ".."),
    "lower": ("#cc79a7", "//"),
    "compile": (COLOURS["compiled"], ""),
    "load": (COLOURS["disk"], "xx"),
    "run": (COLOURS["memory"], "\\\\"),
}


def plot_stages(panels: Mapping[str, Bars]) -> Image:
    """One panel for each title, of bars split into the stages of a call."""
    height = 1.2 + 0.42 * max(map(len, panels.values()))
    figure = Figure(figsize=(9, height), layout="constrained", facecolor="white")
    legend = {}
    for number, (title, bars) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), number)
        for label, stages in bars.items():
            start = 0.0
            for stage, seconds in stages.items():
                colour, hatch = _STAGES[stage]
                legend[stage] = axes.barh(
                    label, seconds * 1000, left=start, color=colour, hatch=hatch, edgecolor="#333"
                )
                start += seconds * 1000
            total = f"{start:,.0f}" if start >= 10 else f"{start:.2g}"
            axes.bar_label(legend[stage], [f"{total} ms"], padding=4)
        axes.set(title=title, xlabel="milliseconds")
        axes.set_xlim(0, 1250 * max(sum(stages.values()) for stages in bars.values()))
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    used = [stage for stage in _STAGES if stage in legend]
    figure.legend([legend[s][0] for s in used], used, loc="outside right center", frameon=False)
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=180)
    described = "; ".join(f"{title}: {', '.join(bars)}" for title, bars in panels.items())
    return _Plot(png.getvalue(), width=810, alt=f"Bar chart of time by stage. {described}.")


class _Plot(Image):
    def __repr__(self) -> str:
        return str(self.alt)
