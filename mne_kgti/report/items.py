"""The pieces of a report, and the only place that turns text into HTML."""

from collections.abc import Iterable
from html import escape
from typing import Any, NamedTuple

import mne
import pandas as pd
from matplotlib.figure import Figure

_DPI = 110


class Item(NamedTuple):
    """A figure with its caption, or a piece of HTML."""

    title: str
    content: Figure | str
    caption: str | None = None

    def add_to(self, report: mne.Report, **options: Any) -> None:
        """Add the item. MNE escapes the title and the caption."""
        if isinstance(self.content, str):
            report.add_html(self.content, self.title, **options)
        else:
            self.content.set_dpi(_DPI)
            report.add_figure(self.content, self.title, caption=self.caption, **options)


def titled(title: str, label: str) -> str:
    """Add the name of a condition or test to a title, if it has one."""
    return f"{title}: {label}" if label else title


def paragraph(text: str) -> str:
    """Return plain text as a paragraph."""
    return f"<p>{escape(text)}</p>"


def heading(text: str) -> str:
    """Return plain text as a heading, or nothing if it is empty."""
    return f'<h6 class="mt-3 fw-bold">{escape(text)}</h6>' if text else ""


def bullets(lines: Iterable[str]) -> str:
    """Return lines of plain text as a list."""
    return f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>"


def table(frame: pd.DataFrame) -> str:
    """Return a table whose cells and headings stay text."""
    with pd.option_context("display.max_colwidth", None):
        html = frame.to_html(
            index=False,
            border=0,
            justify="left",
            na_rep="–",
            float_format=_number,
            classes="table table-sm table-striped w-auto",
        )
    html = html.replace("<td>", '<td class="pe-4">').replace(
        "<th>", '<th class="pe-4">'
    )
    return f'<div class="table-responsive">{html}</div>'


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
