"""What is found on the host, and what of it a command sees. Homes here are made up."""

import os
import pickle
import shutil
import sys
import venv
from pathlib import Path

import pytest

from cypherfix_core.errors import InputError
from sandbox.interface import Network, SandboxChoice, SandboxSetup
from sandbox.selection import open_sandbox
from sandbox.toolchain import find_toolchain

BASE_PYTHON = Path(sys.executable).resolve()
VARIABLES = ("JAVA_HOME", "GOPATH", "GOMODCACHE", "CARGO_HOME", "PYTHONUSERBASE")


class Home:
    def __init__(self, path, monkeypatch):
        self.path = path
        self.monkeypatch = monkeypatch
        monkeypatch.setenv("HOME", str(path))
        monkeypatch.setenv("PATH", f"{Path(shutil.which('bwrap')).parent}:/usr/bin:/bin")
        for name in VARIABLES:
            monkeypatch.delenv(name, raising=False)
        self.secrets = [
            self.file(name)
            for name in (
                *(".ssh/id_ed25519", ".npmrc", ".m2/settings.xml", ".cargo/credentials.toml"),
                *(".local/share/cypherfix/state.db", "bin/deploy", "lib/notes", "share/notes"),
            )
        ]

    def file(self, name, text="plainly fake"):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)
        return self.path / name

    def program(self, name, script):
        self.file(name, f"#!/bin/sh\n{script}\n").chmod(0o755)
        return self.path / name

    def link(self, name, target):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).unlink(missing_ok=True)
        (self.path / name).symlink_to(target)

    def on_path(self, name):
        self.monkeypatch.setenv("PATH", str(self.path / name), prepend=os.pathsep)

    def python(self, prefix):
        """A stand-in installation, whose interpreter prints its standard library."""
        library = self.file(f"{prefix}/lib/python3.12/os.py", "made-up")
        self.program(f"{prefix}/bin/python3.12", f"cat {library}")
        self.link(f"{prefix}/bin/python3", "python3.12")

    def venv(self, name="app/.venv", symlinks=True):
        venv.create(self.path / name, symlinks=symlinks)
        return self.path / name


@pytest.fixture
def home(bench, tmp_path_factory, monkeypatch):
    return Home(tmp_path_factory.mktemp("home"), monkeypatch)


def output(bench, home, script, venv=None):
    """What a script prints with the home's toolchain, which must show none of its secrets."""
    bench.toolchain = find_toolchain(venv)
    assert bench.sees(*home.secrets) == []
    return bench.sh(script).output


def test_toolchain_survives_pickling(toolchain):
    assert pickle.loads(pickle.dumps(toolchain)) == toolchain


def test_shim_is_resolved_by_its_owner_away_from_the_current_folder(bench, home, monkeypatch):
    home.python(".pyenv/versions/3.12")
    home.program(".pyenv/shims/python3", "exit 1")
    home.program(
        ".pyenv/bin/pyenv", '[ "$1 $(pwd)" = "which /" ] && echo ~/.pyenv/versions/3.12/bin/$2'
    )
    home.on_path(".pyenv/shims")
    monkeypatch.chdir(bench.checkout)
    assert output(bench, home, "python; python3") == "made-up" * 2


def test_shim_with_nothing_behind_it_gives_way_to_the_next_program(bench, home):
    home.python("opt")
    home.on_path("opt/bin")
    home.program(".pyenv/shims/python3", "exit 1")
    home.program(".pyenv/bin/pyenv", "exit 127")
    home.on_path(".pyenv/shims")
    assert output(bench, home, "python") == "made-up"


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_rustup_shows_its_default_toolchain_and_the_registry(bench, home, link):
    rustup = home.program(".cargo/bin/rustup", "echo ~/.rustup/toolchains/stable/bin/$2")
    link(rustup.with_name("cargo"), rustup)
    home.file(".rustup/toolchains/stable/lib/rustlib/components")
    home.program(".rustup/toolchains/stable/bin/cargo", 'cat "$CARGO_HOME/registry/crate"')
    home.file(".cargo/registry/crate", "cached")
    home.secrets.append(home.file(".cargo/config.toml"))
    home.on_path(".cargo/bin")
    assert output(bench, home, "cargo") == "cached"


def test_nvm_shows_node_and_npm_without_their_settings(bench, home):
    node = ".nvm/versions/node/v22"
    home.program(f"{node}/bin/node", "echo node")
    home.program(f"{node}/lib/node_modules/npm/bin/npm-cli.js", "node; echo npm")
    home.link(f"{node}/bin/npm", "../lib/node_modules/npm/bin/npm-cli.js")
    home.secrets += [home.file(f"{node}/{at}/npmrc") for at in ("etc", "lib/node_modules/npm")]
    home.on_path(f"{node}/bin")
    assert output(bench, home, "npm") == "node\nnpm\n"


def test_sdkman_shows_java_and_maven_without_their_settings(bench, home):
    home.file(".sdkman/java/21/release", "21 ")
    home.program(".sdkman/java/21/bin/java", 'cat "$JAVA_HOME/release"')
    home.file(".sdkman/maven/3.9/bin/m2.conf")
    jar = home.file(".m2/repository/a.jar", "cached")
    home.program(".sdkman/maven/3.9/bin/mvn", f"java; cat {jar}")
    home.secrets.append(home.file(".sdkman/maven/3.9/conf/settings.xml"))
    for tool, version in (("java", "21"), ("maven", "3.9")):
        home.link(f".sdkman/{tool}/current", version)
        home.on_path(f".sdkman/{tool}/current/bin")
    assert output(bench, home, "mvn") == "21 cached"


def test_go_module_cache_is_read_only_and_without_its_clones(bench, home):
    home.program("bin/go", 'cd "$GOMODCACHE"; cat module; touch new 2>&- || echo " read-only"')
    home.file("go/pkg/mod/module", "cached")
    home.secrets += [home.file("go/pkg/mod/cache/vcs/abc/config"), home.file("go/src/own/a.go")]
    home.on_path("bin")
    assert output(bench, home, "go") == "cached read-only\n"


@pytest.mark.parametrize("network", [Network(registries=True), Network(services=("db:5432",))])
def test_a_sandbox_with_a_network_sees_none_of_the_hosts_downloads(bench, home, network):
    for name in ("go", "cargo", "mvn"):
        home.program(f"bin/{name}", "")
    home.python("python")
    home.on_path("bin")
    home.on_path("python/bin")
    # The module cache lies below a folder that is shown.
    home.monkeypatch.setenv("GOMODCACHE", str(home.path / "python/lib/modules"))
    for settings in (".cargo/credentials.toml", ".m2/settings.xml"):  # They would not parse.
        (home.path / settings).unlink()
    caches = ("python/lib/modules", ".cargo/registry", ".m2/repository")
    caches += (".local/lib/python3.11/site-packages",)
    files = [str(home.file(f"{cache}/private", "x")) for cache in caches]

    def seen(setup):
        choice, toolchain = SandboxChoice.BUBBLEWRAP, find_toolchain()
        with open_sandbox(choice, bench.checkout, toolchain, setup=setup) as sandbox:
            return sandbox.run(["sh", "-c", 'cat "$@" 2>/dev/null', "sh", *files]).output

    assert seen(SandboxSetup()) == "xxxx"
    assert seen(SandboxSetup(network=network)) == ""


def test_conda_shows_neither_settings_nor_other_environments(bench, home):
    home.python("miniconda")
    home.secrets += [home.file("miniconda/.condarc"), home.file("miniconda/envs/other/bin/x")]
    home.on_path("miniconda/bin")
    assert output(bench, home, "python") == "made-up"
    assert output(bench, home, "python", venv=home.path / "miniconda") == "made-up"


@pytest.mark.parametrize("prefix", [".", ".local"])
def test_python_installed_among_the_users_files_shows_only_its_own(bench, home, prefix):
    home.python(prefix)
    home.on_path(f"{prefix}/bin")
    assert output(bench, home, "python") == "made-up"


def test_packages_installed_for_the_user_can_be_imported(bench, home, monkeypatch):
    version = f"python3.{sys.version_info.minor}"
    home.file(f".local/lib/{version}/site-packages/mine.py", "print('mine')")
    home.link("bin/python3", BASE_PYTHON)
    home.on_path("bin")
    assert output(bench, home, "python -m mine") == "mine\n"


def test_venv_reaches_a_uv_python_through_every_link(bench, home):
    home.python(".local/share/uv/python/cpython-3.12.4")
    home.link(".local/share/uv/python/cpython-3.12", "cpython-3.12.4")
    home.link(".local/bin/python3.12", "../share/uv/python/cpython-3.12/bin/python3")
    home.file("app/.venv/pyvenv.cfg", "")
    home.link("app/.venv/bin/python", home.path / ".local/bin/python3.12")
    assert output(bench, home, "python; python3", home.path / "app/.venv") == "made-up" * 2


@pytest.mark.parametrize("how", ["given", "copied", "activated", "linked", "relative"])
def test_venv_comes_first_and_hides_its_working_tree(bench, home, monkeypatch, how):
    given = made = home.venv(symlinks=how != "copied")
    home.secrets += [home.file("app/.env"), home.file("app/.venv/pip.conf")]
    if how == "activated":
        home.on_path("app/.venv/bin")
        given = None
    elif how == "linked":
        home.link("other/.venv", made)
        given = home.path / "other/.venv"
    elif how == "relative":
        monkeypatch.chdir(made.parent)
        given = Path(".venv")
    script = "for p in python python3; do $p -c 'import ssl, sys; print(sys.prefix)'; done"
    assert output(bench, home, script, given) == f"{made}\n" * 2
    assert bench.sh(f"touch {made}/lib/new").status == 1


def test_venv_made_at_the_top_of_a_working_tree_shows_none_of_the_rest(bench, home):
    made = home.venv("app")
    home.secrets += [home.file("app/.git/config"), made / "share/config", made / "sbin/id_ed25519"]
    home.link("app/share", ".git")
    home.link("app/sbin", home.path / ".ssh")
    assert output(bench, home, "python -c 'print(1)'", made) == "1\n"


@pytest.mark.parametrize("target", ["/", "~", "~/bin", "~/.ssh", "~/.local/bin", "~/app/.venv/bin"])
def test_venv_config_names_no_mount(bench, home, target):
    made = home.venv()
    home.file("app/.venv/pyvenv.cfg", f"home = {Path(target).expanduser()}\n")
    assert output(bench, home, "echo ran", made) == "ran\n"


@pytest.mark.parametrize("target", ["/", "~", "~/.ssh/id_ed25519", "~/bin/python3", "python3"])
def test_venv_whose_interpreter_is_no_python_is_refused(home, target):
    home.program("bin/python3", "")
    home.file("app/.venv/pyvenv.cfg", f"home = {home.path}/bin\n")
    home.link("app/.venv/bin/python3", Path(target).expanduser())
    with pytest.raises(InputError, match="not an installed Python"):
        find_toolchain(home.path / "app/.venv")


@pytest.mark.parametrize("target", ["/", "~", "~/.local", "~/absent", ".venv"])
def test_link_to_something_else_is_no_venv(home, target):
    home.python(".")
    home.python(".local")
    home.link("app/.venv", Path(target).expanduser())
    with pytest.raises(InputError, match="not a virtual environment"):
        find_toolchain(home.path / "app/.venv")


@pytest.mark.parametrize("given", [True, False])
def test_nothing_in_a_venv_or_the_current_folder_runs_on_the_host(home, monkeypatch, given):
    made = home.venv()
    mark = home.path / "ran"
    for folder in ("app/.venv/bin", "app"):
        home.program(f"{folder}/rustup", f"touch {mark}")
        home.link(f"{folder}/cargo", "rustup")
    home.file(
        f"app/.venv/lib/python3.{sys.version_info.minor}/site-packages/a.pth",
        f"import os; os.mkdir('{mark}')",
    )
    monkeypatch.chdir(made.parent)
    monkeypatch.setenv("PATH", f"{made}/bin:.:", prepend=os.pathsep)
    assert find_toolchain(made if given else None).path[0] == made / "bin"
    assert not mark.exists()
