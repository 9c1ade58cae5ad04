"""The proxy and the certificates, in Gradle's own properties."""

from sandbox.network.host import HostConfig
from sandbox.network.policy import HostPort
from sandbox.network.tools.interface import JAVA_TRUST_STORE, ToolSettings


def settings(_: HostConfig, proxy: HostPort) -> ToolSettings:
    lines = [
        f"javax.net.ssl.trustStore={JAVA_TRUST_STORE}",
        "javax.net.ssl.trustStorePassword=changeit",
    ]
    for protocol in ("https", "http"):
        lines += [f"{protocol}.proxyHost={proxy.host}", f"{protocol}.proxyPort={proxy.port}"]
    text = "".join(f"systemProp.{line}\n" for line in lines)
    return ToolSettings(files={"home/.gradle/gradle.properties": text})
