"""The virtual environment that tests run in, which every Python tool installs in the same way."""

import io
import re
import zipfile

from packaging.utils import canonicalize_name, canonicalize_version

from codefix.packages.interface import Installed, PackageError, Site
from codefix.packages.python.needs import Own, needs_of
from codefix.packages.python.programs import run_uv, work_file
from sandbox.interface import CHECKOUT, Fittings


class PythonTool:
    ecosystem = "PyPI"
    languages = ("python",)

    def install(self, site: Site) -> None:
        needs = needs_of(site.manifests)
        if needs.problem:
            raise PackageError(needs.problem)
        venv = str(site.store / "venv")
        run_uv(site, "venv", "--no-config", "--no-project", "--python=python3", venv)
        common = (f"--python={venv}/bin/python", "--compile-bytecode")
        if needs.sync is not None:
            sync = ("sync", "--frozen", "--all-packages", "--no-install-local", *needs.sync)
            run_uv(site, *sync, *common, UV_PROJECT_ENVIRONMENT=venv)
        install = ("pip", "install", "--no-config", *common)
        if requirements := needs.requirements + ["pytest"] * needs.pytest:
            lists = {
                "requirements": requirements,
                "constraints": needs.constraints,
                # A plug-in may require the very project under test.
                "excludes": [own.name for own in needs.own],
            }
            files = {key: work_file(site, f"{key}.txt", "\n".join(v)) for key, v in lists.items()}
            run_uv(site, *install, *(f"--{key}={path}" for key, path in files.items()))
        if wheels := [work_file(site, *_stand_in(own)) for own in needs.own]:
            run_uv(site, *install, "--no-deps", "--no-index", *wheels)

    def fit(self, installed: Installed) -> Fittings:
        venv = installed.store / "venv"
        return Fittings(path=(venv / "bin",), env={"VIRTUAL_ENV": str(venv)})


def _stand_in(own: Own) -> tuple[str, bytes]:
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
