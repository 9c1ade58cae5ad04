"""Findings from RedAmon's reading of the JavaScript that a site serves."""

from cypherfix_core.records.findings import Finding, Kind, Severity, fingerprint
from cypherfix_core.weaknesses import Weakness
from triage.graph.hosts import Hosts
from triage.graph.rows import Secret, rated

_TITLES = {
    "dom_sink": "Unsafe DOM sink",
    "dev_comment": "Sensitive comment",
    "internal_ip": "Internal address",
    "source_map_exposure": "Exposed source map",
    "cloud_asset": "Address of cloud storage",
}


def from_script(row: Secret, hosts: Hosts, scope: str) -> Finding:
    """It is named by its type: RedAmon's own title and detail may be the secret that it met."""
    title = _TITLES.get(row.finding_type) or row.finding_type.replace("_", " ").capitalize()
    url = row.source_url if row.source_url.startswith(("http://", "https://")) else ""
    assets = (hosts.endpoint(url),) if url else ()
    where = assets[0].name if assets else row.source_url
    finding = Finding(
        id=fingerprint("script", row.finding_type, row.package_name, where),
        kind=Kind.ENDPOINT,
        tool="js_recon",
        scope=scope,
        rule=row.finding_type,
        title=": ".join(filter(None, (title or "Flaw in a script", row.package_name))),
        severity=Severity.MEDIUM,
        weakness=Weakness.XSS.value if row.finding_type == "dom_sink" else "",
        evidence=f"Seen in {where or 'a script'}. RedAmon shows the text that matched.",
        assets=assets,
        signals=hosts.reachability(assets),
    )
    return rated(finding, row.severity)
