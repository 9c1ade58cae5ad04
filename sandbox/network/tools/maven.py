"""Maven's mirrors, in a settings.xml that also names the proxy."""

from xml.etree.ElementTree import Element, SubElement, tostring

from defusedxml.ElementTree import fromstring

from sandbox.network.host import HostConfig
from sandbox.network.policy import HostPort
from sandbox.network.tools.interface import JAVA_TRUST_STORE, ToolSettings

# Every version of mvn reads this file, whatever a command sets MAVEN_OPTS to.
_MAVENRC = f"""\
MAVEN_OPTS="-Duser.home=$HOME -Djavax.net.ssl.trustStore={JAVA_TRUST_STORE} \
-Djavax.net.ssl.trustStorePassword=changeit $MAVEN_OPTS"
"""


def settings(host: HostConfig, proxy: HostPort) -> ToolSettings:
    root = Element("settings")
    proxies, mirrors = SubElement(root, "proxies"), SubElement(root, "mirrors")
    for protocol in ("https", "http"):
        fields = {"id": protocol, "protocol": protocol, "host": proxy.host, "port": str(proxy.port)}
        _add(proxies, "proxy", fields)
    for fields in _mirrors(host):
        _add(mirrors, "mirror", fields)
    files = {"home/.m2/settings.xml": tostring(root, "unicode"), "home/.mavenrc": _MAVENRC}
    return ToolSettings(defaults={"MAVEN_OPTS": ""}, files=files)


def _mirrors(host: HostConfig) -> list[dict[str, str]]:
    installation = host.path("MAVEN_HOME") or host.path("M2_HOME")
    shared = installation / "conf" if installation else host.etc / "maven"
    files = [
        host.parsed(folder / "settings.xml", lambda text: fromstring(text.strip() or "<settings/>"))
        for folder in (host.home / ".m2", shared)
    ]
    logins = {_field(one, "id") for file in files for one in file.iterfind("{*}servers/{*}server")}
    found: dict[str, dict[str, str]] = {}
    for mirror in (one for file in files for one in file.iterfind("{*}mirrors/{*}mirror")):
        if (name := _field(mirror, "id") or "default") in found:
            continue
        found[name] = {"id": name, "mirrorOf": _field(mirror, "mirrorOf")}
        if _field(mirror, "blocked") == "true":  # Its address is a stand-in, and not to be allowed.
            found[name] |= {"url": "http://blocked.invalid/", "blocked": "true"}
        else:
            found[name]["url"] = host.mirror(
                _field(mirror, "url"), f"Maven's mirror {name}", has_credentials=name in logins
            )
    return list(found.values())


def _field(element: Element, name: str) -> str:
    return element.findtext(f"{{*}}{name}", "").strip()


def _add(parent: Element, tag: str, fields: dict[str, str]) -> None:
    element = SubElement(parent, tag)
    for name, text in fields.items():
        SubElement(element, name).text = text
