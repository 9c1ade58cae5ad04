"""The host's mirrors, as a sandbox gets them."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from msgspec.structs import replace

from cypherfix_core.errors import InputError
from sandbox.interface import Network, SandboxChoice, SandboxSetup
from sandbox.network import trust
from sandbox.network.host import HostConfig
from sandbox.network.registries import PROXY
from sandbox.network.tools import tool_settings
from sandbox.selection import open_sandbox
from tests.components import require
from tests.sandbox.listeners import certify, listening, own_address

SECRET = "s3cr3t-0f-the-h0st"
UV = Path(sys.executable).with_name("uv")


def configure(home, origin):
    """Gives every tool a mirror with a login, each in its own way. Returns the variables."""
    with_login = origin.replace("//", f"//me:{SECRET}@")
    files = {
        ".config/pip/pip.conf": f"[global]\nindex-url = {with_login}/pip/\n",
        ".config/uv/uv.toml": f'[[index]]\nname = "own"\nurl = "{origin}/uv/"\ndefault = true\n',
        ".npmrc": f"registry={origin}/npm/\n{origin.partition(':')[2]}/npm/:_authToken={SECRET}\n",
        ".config/go/env": f"GOPROXY={with_login}/go\n",
        ".cargo/config.toml": '[source.crates-io]\nreplace-with = "own"\n'
        f'[registries.own]\nindex = "sparse+{origin}/cargo/"\n',
        ".cargo/credentials.toml": f'[registries.own]\ntoken = "{SECRET}"\n',
        ".m2/settings.xml": '<settings xmlns="urn:any"><mirrors><mirror><id>own</id>'
        f"<mirrorOf>*</mirrorOf><url>{origin}/maven</url></mirror></mirrors><servers><server>"
        f"<id>own</id><password>{SECRET}</password></server></servers></settings>",
    }
    write(home, files)
    return {"HOME": str(home), "UV_INDEX_OWN_PASSWORD": SECRET}


def write(home, files):
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)


def read(home, **environ):
    host = HostConfig({"HOME": str(home), **environ}, etc=home / "etc")
    return host, tool_settings(host, PROXY)


def test_every_mirror_is_found_and_known_to_have_a_login(tmp_path):
    host, settings = read(tmp_path, **configure(tmp_path, "https://mirror.example"))
    assert {mirror.url.split("/")[3]: mirror.has_credentials for mirror in host.mirrors} == (
        dict.fromkeys(("pip", "uv", "npm", "go", "cargo", "maven"), True)
    )
    assert SECRET not in repr(settings)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (f"https://{SECRET}@mirror.example:8443/a/", "https://mirror.example:8443/a/"),
        (f"https://me:a@{SECRET}@mirror.example/a@b/", "https://mirror.example/a@b/"),
        (f"https://mirror.example/a?token={SECRET}", "https://mirror.example/a"),
        ("https://mirror.example/${MIRROR_TOKEN}/a", "https://mirror.example/withheld/a"),
    ],
)
def test_credentials_are_taken_out_of_an_address(tmp_path, given, shown):
    host, settings = read(tmp_path, PIP_INDEX_URL=given, MIRROR_TOKEN=SECRET)
    assert settings.env["PIP_INDEX_URL"] == settings.env["UV_DEFAULT_INDEX"] == shown
    assert host.mirrors[0].has_credentials


@pytest.mark.parametrize(
    "text",
    [
        f"index-url = https://me:{SECRET}@mirror.example",
        f"[global]\nindex-url = https://me:{SECRET}/x@mirror.example",
        f"[global]\nindex-url = me:{SECRET}@mirror.example",
    ],
)
def test_settings_that_cannot_be_read_are_named_and_not_quoted(tmp_path, text):
    write(tmp_path, {"etc/pip.conf": text})
    with pytest.raises(InputError, match=r"pip.*cannot be read") as caught:
        read(tmp_path)
    assert SECRET not in str(caught.value)


def test_variables_win_over_files_and_lists_keep_their_form(tmp_path):
    configure(tmp_path, "https://old.example")
    _, settings = read(
        tmp_path,
        GOPROXY="https://me:pw@a.example|b.example,direct",
        UV_INDEX="more=https://me:pw@c.example/simple",
        NPM_CONFIG_REGISTRY="http://d.example/",
        **{"npm_config_@own:registry": "https://e.example/"},
    )
    assert settings.env["GOPROXY"] == "https://a.example|https://b.example,direct"
    assert settings.env["UV_INDEX"] == "more=https://c.example/simple"
    assert settings.files["home/.npmrc"].split() == [
        "registry=http://d.example/",
        "@own:registry=https://e.example/",
    ]
    assert json.loads(settings.files["home/.yarnrc.yml"]) == {
        "npmRegistryServer": "http://d.example",
        "npmScopes": {"own": {"npmRegistryServer": "https://e.example"}},
        "unsafeHttpWhitelist": ["d.example"],
    }


def test_what_stands_in_for_a_mirror_opens_no_way(tmp_path):
    blocker = "<mirror><url>http://0.0.0.0/</url><blocked>true</blocked></mirror>"
    files = {
        "etc/maven/settings.xml": f"<settings><mirrors>{blocker}</mirrors></settings>",
        ".cargo/config.toml": 'source.crates-io.replace-with = "own"\nsource.own.directory = "/v"',
    }
    write(tmp_path, files)
    host, settings = read(tmp_path, GOPROXY="off")
    assert host.mirrors == []
    assert "<blocked>true</blocked>" in settings.files["home/.m2/settings.xml"]
    assert tomllib.loads(settings.files.get("cargo/config.toml", "")) == {}
    assert settings.env["GOPROXY"] == ""


@pytest.fixture(scope="module")
def locked(tmp_path_factory, toolchain, bubblewrap):
    """A sandbox whose every mirror wants a login, behind a certificate that only the host knows."""
    folder = tmp_path_factory.mktemp("locked")
    certificate = certify(own_address(), folder / "mirror.pem")
    host = HostConfig({"HOME": str(folder)}, etc=folder)
    host.trust(str(certificate))
    (folder / "java/lib/security").mkdir(parents=True)
    store = trust.java_trust_store(host, trust.authorities(host))
    (folder / "java/lib/security/cacerts").write_bytes(store)
    manifest = 'package = {name = "a"}\nlib.path = "a.rs"\ndependencies.absent = "1"\n'
    write(folder / "checkout", {"Cargo.toml": manifest, "a.rs": ""})
    tools = replace(
        toolchain, roots=(*toolchain.roots, UV), programs=toolchain.programs | {"uv": UV}
    )
    with (
        listening(own_address(), 401, certificate=certificate) as mirror,
        pytest.MonkeyPatch.context() as patch,
    ):
        environ = configure(folder / "home", f"https://{mirror.place}")
        environ |= {"SSL_CERT_FILE": str(certificate), "JAVA_HOME": str(folder / "java")}
        for name in os.environ.keys() - {"PATH"}:
            patch.delenv(name)
        for name, value in environ.items():
            patch.setenv(name, value)
        online = SandboxSetup(network=Network(registries=True))
        with open_sandbox(bubblewrap, folder / "checkout", tools, setup=online) as sandbox:
            patch.undo()
            yield sandbox, mirror


@pytest.mark.parametrize(
    ("line", "asked"),
    [
        ("python3 -m pip download --retries 0 absent", "/pip/absent/"),
        ("uv pip install --target /tmp/uv absent", "/uv/absent/"),
        ("npm view --fetch-retries 0 absent", "/npm/absent"),
        ("go mod download example.test/absent@v1.0.0", "/go/example.test/absent/"),
        ("cargo fetch", "/cargo/config.json"),
        ("MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn -B test:absent:1:go", "/maven/test/absent/"),
    ],
)
def test_each_tool_asks_its_mirror_without_the_login_and_the_failure_says_so(locked, line, asked):
    sandbox, mirror = locked
    ran = sandbox.run(["sh", "-c", line])
    assert any(asked in request for request, _ in mirror.requests), ran.output
    assert not any("Authorization" in headers for _, headers in mirror.requests)
    assert ran.output.splitlines()[-1].startswith(
        f"error: sandbox: the mirror {mirror.place} wants credentials"
    )


def test_no_credential_and_no_key_is_in_the_sandbox(locked):
    sandbox, _ = locked
    ran = sandbox.run(["sh", "-c", "env; find /run/fitted ~/.[mny]* -type f -exec cat {} +"])
    assert "/maven</url>" in ran.output
    assert SECRET not in ran.output
    assert "PRIVATE KEY" not in ran.output


def test_a_failure_that_asked_no_mirror_is_not_put_down_to_credentials(locked):
    sandbox, _ = locked
    assert sandbox.run(["sh", "-c", "echo 401 Unauthorized; false"]).output == "401 Unauthorized\n"


def test_a_public_registry_is_in_reach(bench):
    require(shutil.which("go"), "Go is not installed")
    online = SandboxSetup(network=Network(registries=True, anywhere=True))
    with open_sandbox(
        SandboxChoice.BUBBLEWRAP, bench.checkout, bench.toolchain, setup=online
    ) as sandbox:
        ran = sandbox.run(["go", "mod", "download", "-json", "github.com/google/uuid@v1.6.0"])
    assert json.loads(ran.output)["Sum"].startswith("h1:"), ran.output


def test_a_sandbox_without_a_network_loads_none_of_this():
    script = "import sys, sandbox.selection; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert [name for name in loaded if name.startswith("sandbox.network.")] == []
