"""The parts of a ZAP report that are read, which are the same in JSON and XML.

Requests, responses and an instance's evidence are left out: they hold cookies and tokens.
"""

from xml.etree.ElementTree import Element

from msgspec import Struct, convert, field

from cypherfix_core.reports.parsing.document import Document

ROOT = "OWASPZAPReport"

_Code = str | int | None


class Instance(Struct, frozen=True, gc=False):
    uri: str | None = None
    method: str | None = None
    param: str | None = None
    attack: str | None = None


class Tag(Struct, frozen=True):
    tag: str | None = None


class Alert(Struct, frozen=True):
    pluginid: _Code = None
    reference: _Code = field(default=None, name="alertRef")
    name: str | None = None
    alert: str | None = None
    riskcode: _Code = None
    confidence: _Code = None
    desc: str | None = None
    solution: str | None = None
    otherinfo: str | None = None
    cweid: _Code = None
    tags: list[Tag] | None = None
    instances: list[Instance] | None = None
    # Before 2.4.3, an alert is itself one instance.
    uri: str | None = None
    param: str | None = None
    attack: str | None = None

    @property
    def title(self) -> str:
        return " ".join((self.name or self.alert or f"Alert {self.pluginid}").split())

    @property
    def seen(self) -> list[Instance]:
        return self.instances or [Instance(self.uri, None, self.param, self.attack)]


class Site(Struct, frozen=True):
    name: str | None = field(default=None, name="@name")
    host: str | None = field(default=None, name="@host")
    alerts: list[Alert] | None = None


class Report(Struct, frozen=True):
    site: list[Site] | Site | None  # older versions write a lone site without its list
    generated: str | None = field(default=None, name="@generated")
    created: str | None = None

    @property
    def sites(self) -> list[Site]:
        return [self.site] if isinstance(self.site, Site) else self.site or []


def parse(document: Document) -> Report:
    if not document.tag:
        return document.parse(Report)
    root = document.parse_xml()
    sites = [
        Site(site.get("name"), site.get("host"), [_alert(item) for item in site.iter("alertitem")])
        for site in root.findall("site")
    ]
    return Report(sites, root.get("generated"), root.get("created"))


def _alert(item: Element) -> Alert:
    tags = [{"tag": tag.text} for tag in item.iter("tag")]
    instances = [_texts(instance) for instance in item.iter("instance")]
    return convert({**_texts(item), "tags": tags, "instances": instances}, Alert)


def _texts(item: Element) -> dict[str, str]:
    return {child.tag: (child.text or "").strip() for child in item}
