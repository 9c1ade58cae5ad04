"""Put Django's CSRF token into a template's form that posts to the site itself."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from codefix.recipes.interface import UnsureError
from codefix.recipes.python.project import Project
from codefix.recipes.rewriting import Rewrite, Rewriter, Source, splices_of
from codefix.recipes.splicing import Splice, spliced
from cypherfix_core.records.findings import Severity
from cypherfix_core.records.repositories import Tree
from cypherfix_core.weaknesses import Weakness

_TOKEN = "{% csrf_token %}"

_CODE = r"\{%[^\n]{0,400}?%\}|\{\{[^\n]{0,400}?\}\}"
# Where a form is only text, or where a tag would be.
_INERT = re.compile(
    r"<!--.*?(?:-->|\Z)|\{#[^\n]{0,400}?#\}|<(script|textarea)\b.*?(?:</\1|\Z)"
    r"|\{%\s*(comment|verbatim|blocktrans|blocktranslate)\b.*?(?:\{%\s*end\2\b|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_VALUE = rf""""(?:{_CODE}|[^"])*+"|'(?:{_CODE}|[^'])*+'"""
_FORM = re.compile(rf"<form(?=[\s>])((?:{_CODE}|{_VALUE}|[^<>])*+)>|</form\s*>", re.IGNORECASE)
_ATTRIBUTE = re.compile(rf"({_CODE})|([\w:@.-]+)(?:\s*=\s*({_VALUE}|(?:{_CODE}|\S)+))?")
_OWN_SITE = re.compile(r"$|[?#]|\.(/|$)|/$|/[\w?#]|\{%\s*url\s|\{\{\s*request\.path\s*\}\}")
_MAY_HOLD_TOKEN = re.compile(r"\{%\s*(include|block|crispy)\b")
_GOES_ELSEWHERE = re.compile(r"\bform(action|method)\s*=|\b(hx|up)-get\b", re.IGNORECASE)
_REDIRECTED = r"""\.action\s*=[^=]|\b(attr|prop|setAttribute)\(\s*["']action["']\s*,"""
_RENDERS = r"\b(render|TemplateResponse)\(\s*[\w.]+\s*,|\btemplate_name\s*="
_EVERY_FIELD = (
    r"\*\*request\.POST|\bfor \w+ in request\.POST\b(?![.\[])"
    r"|\.POST\.(items|keys|values|dict|lists|urlencode)\("
)
_OBJECTIONS = {
    r"backends\.jinja2|django_jinja": "sets up Jinja, which has no such tag",
    r"\bcache_page\b|UpdateCacheMiddleware": "caches pages, which would share one visitor's token",
    _EVERY_FIELD: "reads every field that is posted, and the token would be one more",
}


class Form(Struct, frozen=True):
    start: int
    opened: int  # where its opening tag ends
    end: int


class Template(Source[Form]):
    def __init__(self, path: str, tree: Tree) -> None:
        super().__init__(path, tree)
        self.text = self.content.decode(errors="surrogateescape")
        self._starts = [0, *(found.end() for found in re.finditer("\n", self.text))]
        self.live = _INERT.sub(lambda found: " " * len(found[0]), self.text)

    @classmethod
    def reads(cls, path: str) -> bool:
        return path.endswith((".html", ".htm")) and "/templates/" in f"/{path}"

    def lines_of(self, place: Form) -> tuple[int, int]:
        return bisect(self._starts, place.start), bisect(self._starts, place.opened - 1)

    def rewritten(self, rewrites: Sequence[Rewrite]) -> bytes:
        return spliced(self.text, splices_of(rewrites)).encode(errors="surrogateescape")

    @cached_property
    def project(self) -> Project:
        return Project(self.path, self.tree)

    @cached_property
    def objection(self) -> str:
        """Why no form of this template should gain the token."""
        project = self.project
        if not project.file_with(r"""["']django\.middleware\.csrf\.CsrfViewMiddleware["']"""):
            return "no settings of this project turn on Django's `CsrfViewMiddleware`"
        for pattern, what in _OBJECTIONS.items():
            if path := project.file_with(pattern):
                return f"{path} {what}"
        if re.search(r"\{%\s*cache\b", self.live):
            return "the template caches a part of itself, which would share one visitor's token"
        name = re.escape(f"/{self.path}".rpartition("/templates/")[2])
        if not project.file_with(rf"""({_RENDERS})\s*["']{name}["']"""):
            return "no view is seen to render this template with its request, which the token needs"
        return ""

    def attributes(self, form: Form) -> dict[str, str]:
        """Template code among them is listed under the empty name."""
        found = _ATTRIBUTE.findall(self.text, form.start + len("<form"), form.opened - 1)
        return {name.lower(): (code or value).strip("\"'").strip() for code, name, value in found}


def _find(template: Template) -> Iterator[Form]:
    opening = None
    for tag in _FORM.finditer(template.live):
        if tag[1] is None and opening:
            form = Form(opening.start(), opening.end(), tag.start())
            is_post = template.attributes(form).get("method", "").lower() == "post"
            if is_post and "csrf" not in _markup(template.live[form.opened : form.end]):
                yield form
        opening = None if tag[1] is None else tag


def _markup(inside: str) -> str:
    return " ".join(re.findall(rf"{_CODE}|<input\b[^<>]*", inside.lower()))


def _rewrite(template: Template, form: Form) -> Rewrite:
    attributes, inside = template.attributes(form), template.live[form.opened : form.end]
    if template.objection:
        raise UnsureError(template.objection)
    if "" in attributes or any(name.endswith((":action", "-post")) for name in attributes):
        raise UnsureError("code decides the form's attributes, so it may post to another site")
    if not _OWN_SITE.match(action := attributes.get("action", "")):
        raise UnsureError(f"the form posts to `{action}`, and the token must not leave the site")
    is_redirected = re.search(_REDIRECTED, template.text)
    if is_redirected or _GOES_ELSEWHERE.search(inside) or "<base" in template.live:
        raise UnsureError("a button or a script may send the form elsewhere, and the token with it")
    if found := _MAY_HOLD_TOKEN.search(inside):
        raise UnsureError(f"the form's `{found[1]}` may already hold the token")
    notes = []
    if path := template.project.file_with(r"\bcsrf_exempt\b"):
        notes.append(
            f"A view that is `csrf_exempt`, as in {path}, ignores it until that is removed."
        )
    return Rewrite([_insertion(template.text, form)], notes=notes)


def _insertion(text: str, form: Form) -> Splice:
    """On a line of its own, indented like the form's first, if that has one too."""
    below = re.compile(r"[ \t]*(\r?\n)(?:[ \t]*\r?\n)*([ \t]*)").match(text, form.opened)
    if not below:
        return Splice(form.opened, form.opened, _TOKEN)
    return Splice(below.end(1), below.end(1), below[2] + _TOKEN + below[1])


def _is_flaw(template: Template, form: Form) -> bool:
    """A script may send the token in a header."""
    return bool(_rewrite(template, form)) and not template.search(
        r"(?i)X-CSRFToken", (".js", ".ts", ".html")
    )


RECIPE = Rewriter(
    source=Template,
    weakness=Weakness.CSRF,
    looks_for="form that posts without a CSRF token",
    mentions=r"(?i)<form\b",
    find=_find,
    rewrite=_rewrite,
    reports=_is_flaw,
    severity=Severity.LOW,
    keeps_behaviour=True,
    summary=f"Added `{_TOKEN}` to each form that posts to this site.",
)
