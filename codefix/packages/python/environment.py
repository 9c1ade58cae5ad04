"""The virtual environment that tests run in, which every Python tool installs in the same way."""

import io
import re
import zipfile
from collections.abc import Callable, Sequence

from packaging.utils import canonicalize_name, canonicalize_version

from codefix.packages.interface import Installed, PackageError, Prefetch, Workdir
from codefix.packages.python.options import LocalProject, needs_of
from codefix.packages.python.programs import (
    UV_CACHE,
    UV_ENV,
    list_option,
    needs_build_in,
    run_uv,
    uv_failure,
    without_builds,
    work_file,
)
from sandbox.interface import CHECKOUT, SCRATCH, SandboxSetup

_INSTALL = ("pip", "install", "--no-config")


class PythonTool:
    ecosystem = "PyPI"
    languages = ("python",)

    def install(self, workdir: Workdir) -> None:
        needs = needs_of(workdir.manifests)
        if needs.problem:
            raise PackageError(needs.problem)
        workdir.seed(UV_CACHE, Prefetch(_fetch_wheels))
        venv = str(workdir.store / "venv")
        run_uv(workdir, "venv", "--no-config", "--no-project", "--python=python3", venv)
        options = (f"--python={venv}/bin/python", "--compile-bytecode")
        is_lenient = workdir.manifests.is_lenient
        _sync(workdir, venv, options, is_lenient=is_lenient)
        _add_requirements(workdir, options, is_lenient=is_lenient)
        if wheels := [work_file(workdir, *_stub_wheel(own)) for own in needs.own]:
            run_uv(workdir, *_INSTALL, *options, "--no-deps", "--no-index", *wheels)

    def setup_for(self, installed: Installed) -> SandboxSetup:
        venv = installed.store / "venv"
        return SandboxSetup(path=(venv / "bin",), env={"VIRTUAL_ENV": str(venv)})


def _fetch_wheels(workdir: Workdir) -> None:
    """Builds nothing, and starts no Python that has one of the wheels."""
    unused, linked = SCRATCH / "unused", "--link-mode=symlink"
    _sync(workdir, f"{unused}/venv", ("--python=python3", "--no-build", linked), is_lenient=True)
    options = (*without_builds(workdir), f"--target={unused}/target", linked)
    _add_requirements(workdir, options, is_lenient=True)


def _sync(workdir: Workdir, venv: str, options: Sequence[str], *, is_lenient: bool) -> None:
    if (groups := needs_of(workdir.manifests).sync) is not None:
        sync = ("sync", "--frozen", "--all-packages", "--no-install-local", *groups, *options)
        _install(
            workdir,
            lambda unbuilt: (*sync, *(f"--no-install-package={name}" for name in unbuilt)),
            is_lenient=is_lenient,
            UV_PROJECT_ENVIRONMENT=venv,
        )


def _add_requirements(workdir: Workdir, options: Sequence[str], *, is_lenient: bool) -> None:
    needs = needs_of(workdir.manifests)
    if requirements := needs.requirements + ["pytest"] * needs.pytest:
        install = (
            *_INSTALL,
            *options,
            list_option(workdir, "requirements", requirements),
            list_option(workdir, "constraints", needs.constraints),
        )
        ours = [own.name for own in needs.own]  # a plug-in may require the project under test
        _install(
            workdir,
            lambda unbuilt: (*install, list_option(workdir, "excludes", ours + unbuilt)),
            is_lenient=is_lenient,
        )


def _install(
    workdir: Workdir,
    arguments: Callable[[list[str]], Sequence[str]],
    *,
    is_lenient: bool,
    **env: str,
) -> None:
    """A lenient install leaves out what fails to build. Another version could act differently."""
    unbuilt: list[str] = []
    while (ran := workdir.attempt("uv", *arguments(unbuilt), env=UV_ENV | env)).failed:
        failed = needs_build_in(ran)
        if not (is_lenient and failed) or failed.name in unbuilt:
            raise uv_failure(ran)
        unbuilt.append(failed.name)


def _stub_wheel(own: LocalProject) -> tuple[str, bytes]:
    """A wheel with a project's metadata and commands, which finds its code in the checkout."""
    name = re.sub(r"\W", "_", canonicalize_name(own.name))
    version = re.sub(r"[^\w.!+]", "", canonicalize_version(own.version, strip_trailing_zero=False))
    info = f"{name}-{version}.dist-info"
    points = (f"[{group}]\n" + "\n".join(named) for group, named in own.entry_points.items())
    files = {
        f"{name}.pth": "\n".join(str(CHECKOUT / root) for root in own.import_roots),
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {own.name}\nVersion: {version}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any",
        f"{info}/entry_points.txt": "\n".join(points),
    }
    files[f"{info}/RECORD"] = "\n".join(f"{path},," for path in (*files, f"{info}/RECORD"))
    with zipfile.ZipFile(content := io.BytesIO(), "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text + "\n")
    return f"{name}-{version}-py3-none-any.whl", content.getvalue()
