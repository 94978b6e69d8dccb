"""Filling the page's templates. Users' text is escaped, and nothing is fetched from anywhere."""

import base64
import hashlib
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from importlib.resources import files

from onetake import __version__
from onetake.evidence.verification import Problem
from onetake.report.content import Content
from onetake.text import counted, printable, shortened


def render(
    title: str, content: Content | None, seal: str | None, problems: Sequence[Problem]
) -> str:
    import jinja2

    def finalize(value: object) -> object:
        # Control characters and lone surrogates are spelled out, as on the terminal.
        markup = hasattr(value, "__html__")
        return printable(value, keep="\n\t") if isinstance(value, str) and not markup else value

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_read),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=finalize,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters.update(
        number=partial(number, typical=content.typical if content else 0),
        p_value=p_value,
        moment=moment,
        duration=duration,
        counted=counted,
        shortened=shortened,
        thousands="{:,}".format,
    )
    style, script = _read("report.css"), _read("report.js")
    policy = (
        f"default-src 'none'; style-src {_allow(style)}; script-src {_allow(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return environment.get_template("report.html").render(
        title=title,
        content=content,
        seal=seal,
        problems=problems,
        style=style,
        script=script,
        policy=policy,
        version=__version__,
    )


def number(value: float | None, *, typical: float, signed: bool = False) -> str:
    """A statistic, with the decimals that suit the page's `typical` one, so that columns line up.

    One that would lose its digits that way, or have too many, gets significant digits instead.
    """
    if value is None:
        return "–"
    size, decimals = abs(value), 3 if typical < 10 else 2 if typical < 1000 else 0
    if size and (typical < 0.1 or size >= 1e12):
        text = f"{size:.3g}"
    elif 0 < size < 10**-decimals:
        text = f"{size:.2g}"
    else:
        text = f"{size:,.{decimals}f}"
    return ("−" if value < 0 else "+" if signed and value else "") + text


def p_value(value: float) -> str:
    return "< 0.0001" if value < 0.0001 else f"{value:.2g}"


def moment(time: datetime | None) -> str:
    return "–" if time is None else time.replace(tzinfo=None).isoformat(" ", "seconds")


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds * 1000:,.0f} ms"


def _read(name: str) -> str:
    return (files(__package__) / "page" / name).read_text(encoding="utf-8")


def _allow(inline: str) -> str:
    """The Content-Security-Policy source that admits this very text, and no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"
