"""The wheel: what it holds, and that it works without the checkout."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import packages_distributions
from pathlib import Path
from zipfile import ZipFile

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.components import require
from tests.repositories import fix_branches

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
SHIPPED = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]
STATIC = "cypherfix/api/static/"
UV = [sys.executable, "-m", "uv", "--no-cache"]
# The sandbox shows the shop's tests one environment, and not what that borrows.
SHOP_NEEDS = ("yaml", "requests", "urllib3", "idna", "certifi", "charset_normalizer")
BROWSE = """
import json, re
from fastapi.testclient import TestClient
from cypherfix.api.app import create_app
from cypherfix_core.home import Home

client = TestClient(create_app(Home.from_environment()))
links = re.findall(r'"(/assets/[^"]+)"', client.get("/").text)
print(json.dumps({link: client.get(link).status_code for link in links}))
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def shipped_files():
    require((ROOT / ".git").exists(), "needs a git checkout")
    tracked = run("git", "ls-files", "-z", *SHIPPED, cwd=ROOT).stdout.split("\0")
    return [name for name in tracked if (ROOT / name).is_file()]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Made from a source distribution, which is thereby tested too."""
    folder = tmp_path_factory.mktemp("dist")
    run(*UV, "build", "--no-build-isolation", "--python", sys.executable, "-o", folder, ROOT)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """A new environment with the wheel alone, which borrows this one's packages."""
    folder = tmp_path_factory.mktemp("installed")
    venv.create(folder, symlinks=True)
    run(*UV, "pip", "install", "--no-deps", "--compile-bytecode", "--python", folder, wheel)
    (packages,) = folder.glob("lib/*/site-packages")
    lent = Path(sysconfig.get_path("purelib"))
    (packages / "borrowed.pth").write_text(str(lent))
    for name in SHOP_NEEDS:
        shutil.copytree(lent / name, packages / name)
    return folder


@pytest.fixture
def node():
    has_node = subprocess.run([ROOT / "scripts/has-node"]).returncode == 0
    require(has_node, "the web app needs npm and Node.js 20.19, 22.12 or newer")


def test_every_import_is_a_dependency_with_both_bounds():
    imported = set()
    for name in shipped_files():
        if name.endswith(".py") and "/bookshop/" not in name:
            for node in ast.walk(ast.parse((ROOT / name).read_bytes())):
                match node:
                    case ast.Import(names):
                        imported |= {alias.name.partition(".")[0] for alias in names}
                    case ast.ImportFrom(module, level=0):
                        imported.add(module.partition(".")[0])
    outside = imported - sys.stdlib_module_names - {*SHIPPED, "vllm", "_typeshed"}
    needs = [Requirement(line) for line in PROJECT["project"]["dependencies"]]
    declared = {need.name for need in needs}
    owners = packages_distributions()

    assert {
        name for name in outside if declared.isdisjoint(map(canonicalize_name, owners[name]))
    } == set()
    for need in needs:
        assert {bound.operator for bound in need.specifier} == {">=", "<"}, need


def test_wheel_holds_every_file_and_the_licence(wheel):
    names = set(ZipFile(wheel).namelist())

    assert set(shipped_files()) - names == set()
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in names)


def test_product_comes_from_the_wheel_with_its_programs_runnable(installed, tmp_path):
    modules = [name.removesuffix(".py") for name in SHIPPED]
    where = f"import importlib.util as u\nfor name in {modules}: print(u.find_spec(name).origin)"

    origins = run(installed / "bin/python", "-c", where, cwd=tmp_path).stdout.splitlines()

    assert [Path(origin).is_relative_to(installed) for origin in origins] == [True] * len(modules)
    (packages,) = installed.glob("lib/*/site-packages")
    programs = [name for name in shipped_files() if os.access(ROOT / name, os.X_OK)]
    assert programs
    assert all(os.access(packages / name, os.X_OK) for name in programs)


def test_web_app_is_served_and_has_its_licences(node, wheel, installed, tmp_path):
    links = json.loads(run(installed / "bin/python", "-c", BROWSE, cwd=tmp_path).stdout)

    assert {".js", ".css"} <= {Path(link).suffix for link in links}
    assert set(links.values()) == {200}
    assert b"## react " in ZipFile(wheel).read(f"{STATIC}licenses.md")
    assert b"SIL OPEN FONT LICENSE" in ZipFile(wheel).read(f"{STATIC}license-inter.txt")


def test_without_node_an_earlier_build_of_the_web_app_stays_out(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "scripts", source / "scripts")
    for name in ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    (source / STATIC).mkdir(parents=True)
    (source / STATIC / "index.html").write_text("stale")
    (source / "cypherfix/api/pages.py").touch()
    (tmp_path / "sh").symlink_to("/bin/sh")

    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    done = run(*build, cwd=source, env={"PATH": str(tmp_path)})

    assert "The web app is left out: it needs npm and Node.js" in done.stderr
    (built,) = source.glob("dist/*.whl")
    names = ZipFile(built).namelist()
    assert [name for name in names if name.startswith("cypherfix/")] == ["cypherfix/api/pages.py"]


def test_demo_tells_its_story_and_stays_on_loopback(installed, tmp_path, bubblewrap):
    # In a network of its own, where a stray connection is seen and goes nowhere.
    isolated = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    works = subprocess.run([*isolated, "strace", "-V"], capture_output=True).returncode == 0
    require(works, "needs root, iproute2 and strace")
    trace = tmp_path / "calls"
    traced = ["strace", "-f", "--seccomp-bpf", "-e", "trace=bind,connect,sendto", "-o", trace]
    program = installed / "bin/cypherfix"

    demo = run(*isolated, *traced, program, "demo", "--json", cwd=tmp_path)
    listed = run(program, "list", "--project", "demo", "--json", cwd=tmp_path)

    assert "Traceback" not in demo.stderr
    fixes = json.loads(demo.stdout)["fixes"]
    rows = {row["id"]: row for row in json.loads(listed.stdout)["remediations"]}
    verified = [fix for fix in fixes if fix["verified"]]
    (stopped,) = [fix for fix in fixes if fix["outcome"] == "failed"]
    branches = fix_branches(Path(os.environ["CYPHERFIX_HOME"], "demo/bookshop"))
    assert len(verified) == 3
    assert {fix["branch"] for fix in verified} < set(branches)
    published = [rows[fix["remediationId"]] for fix in fixes if fix["branch"] in branches]
    changed = {path for row in published for path in row["files"]}
    assert {"reviews/store.js", ".github/workflows/requests.yml"} < changed
    assert rows[stopped["remediationId"]]["files"] == ["bookshop/orders.py"]
    assert "test_order_may_count_in_cartons" in stopped["checks"]["tests"]["detail"]
    assert any(fix["reason"].startswith("needs a model") for fix in fixes)
    assert "CHAIN_EXPLOIT_SUCCESS" in next(iter(rows.values()))["signals"]
    addresses = set(re.findall(r'inet_(?:addr|pton)\((?:AF_INET6, )?"([^"]+)"', trace.read_text()))
    assert "127.0.0.1" in addresses
    assert addresses <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
