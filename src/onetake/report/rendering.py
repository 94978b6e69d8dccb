"""Filling the page's templates. Users' text is escaped, and nothing is fetched from anywhere."""

import base64
import hashlib
import io
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from onetake import __version__
from onetake.analysis.doubt import doubts_of
from onetake.analysis.statistics import FEW_CLUSTERS
from onetake.evidence.verification import Problem
from onetake.report import details
from onetake.report.content import Content
from onetake.report.numbers import Digits, duration, letters, moment, p_value
from onetake.sources.where import label_text
from onetake.text import counted, legible, shortened

if TYPE_CHECKING:
    import jinja2

SCRIPTS = ("format", "reading", "state", "pairs", "cell", "grid", "print", "report")
STYLES = ("report", "reading", "grid")


def render(
    title: str, content: Content | None, seal: str | None, problems: Sequence[Problem]
) -> bytes:
    values: dict[str, Any] = {
        "title": title,
        "content": content,
        "seal": seal,
        "problems": problems,
    }
    values["DETAILS_MB"] = f"{details.MOST_BYTES / 1e6:g}"
    values["DETAILS_CHARACTERS"] = details.MOST_CHARACTERS
    return fill("report.html", SCRIPTS, STYLES, problem_count=sum(map(_count, problems)), **values)


def fill(
    template: str,
    scripts: Sequence[str],
    styles: Sequence[str],
    *,
    served: bool = False,
    **values: Any,
) -> bytes:
    """The template also gets `script`, `style`, the `policy` that admits them, and `served`.

    The scripts become one module, so each sees the names of those before it. Only a page that is
    `served` may make requests, and only to where it came from.
    """
    style = "\n".join(_read(f"{name}.css") for name in styles)
    script = "\n".join(_read(f"{name}.js") for name in scripts)
    policy = (
        f"default-src 'none'; style-src {_allow(style)}; script-src {_allow(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'" + "; connect-src 'self'" * served
    )
    values |= {"style": style, "script": script, "policy": policy, "served": served}
    pieces = _environment().get_template(template).generate(values)
    page = io.BytesIO()  # as one text, a large page would take several times its size
    page.writelines(piece.encode() for piece in pieces)
    return page.getvalue()


@cache
def _environment() -> "jinja2.Environment":
    import jinja2

    def finalize(value: object) -> object:
        # Control characters and lone surrogates are spelled out, as on the terminal.
        markup = hasattr(value, "__html__")
        return legible(value, keep="\n\t") if isinstance(value, str) and not markup else value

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
        legible=legible,
        label=label_text,
        p_value=p_value,
        moment=moment,
        letters=letters,
        duration=duration,
        counted=counted,
        shortened=shortened,
        thousands="{:,}".format,
    )
    environment.globals.update(
        version=__version__,
        digits_suiting=Digits.suiting,
        doubts_of=doubts_of,
        FEW_CLUSTERS=FEW_CLUSTERS,
    )
    return environment


def _count(problem: Problem) -> int:
    """The last of many problems stands for "and 1,234 more"."""
    return int("".join(filter(str.isdigit, problem.message))) if problem.kind == "more" else 1


def _read(name: str) -> str:
    """One of the report's files, or of the viewer's."""
    paths = (files("onetake") / package / "page" / name for package in ("report", "viewer"))
    return next(path for path in paths if path.is_file()).read_text(encoding="utf-8")


def _allow(inline: str) -> str:
    """The Content-Security-Policy source that admits this very text, and no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline.encode()).digest()).decode()}'"
