"""What is particular to Docker, on a real engine."""

import json
import multiprocessing
import os
import pwd
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from cypherfix_core.records.campaigns import Outcome
from cypherfix_core.records.repositories import Repository
from sandbox.docker import DEFAULT_IMAGE, reaper
from sandbox.docker.backend import Docker
from sandbox.docker.engine import find_image
from sandbox.interface import CHECKOUT, Mount, SandboxChoice, SandboxError, SandboxSetup
from sandbox.selection import choose, programs_in_sandbox, toolchain_for
from tests.cli.terminal import answer, cypherfix
from tests.codefix.campaigns import User
from tests.docker_engine import IMAGE, IMAGE_ENV
from tests.repositories import PIN, PIN_TEST, make_repository
from tests.sandbox.bench import Bench, eventually, require_bubblewrap
from tests.sandbox.test_selection import refusal

AUTO, DOCKER = SandboxChoice.AUTO, SandboxChoice.DOCKER


@pytest.fixture
def bench(tmp_path, docker_engine):
    return Bench(tmp_path, Docker, find_image(IMAGE))


def shop(**settings):
    return Repository(name="shop", url="/shop", **settings)


def forked(function, *arguments):
    child = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    child.start()
    return child


def test_one_confined_container_serves_a_sandbox(bench, docker_engine, monkeypatch):
    proxies = {"default": {"httpProxy": "http://user:plainly-fake@proxy.example"}}
    (bench.folder / "config.json").write_text(json.dumps({"proxies": proxies}))
    monkeypatch.setenv("DOCKER_CONFIG", str(bench.folder))
    bench.toolchain = toolchain_for(AUTO, shop(image=IMAGE, runtime="other", venv="/absent"))

    with bench.open(memory_bytes=2**27, processes=50) as sandbox:
        said = sandbox.run(["sh", "-c", 'echo "$PATH $JAVA_HOME"; cat /etc/resolv.conf']).output
        [container] = docker_engine.containers()
        sandbox.run(["false"])
        assert docker_engine.containers() == [container]
        seen = docker_engine.api.inspect_container(container)

    assert docker_engine.containers() == []
    assert said == "{PATH}:/run/toolchain {JAVA_HOME}\n".format_map(IMAGE_ENV)
    assert seen["Config"]["Env"] == [f"{name}={value}" for name, value in IMAGE_ENV.items()]
    assert seen["Config"]["User"].partition(":")[0] not in ("", "0", "root")
    confinement = {
        "Runtime": "other",
        "NetworkMode": "none",
        "CapDrop": ["ALL"],
        "SecurityOpt": ["no-new-privileges"],
        "Privileged": False,
        "ReadonlyRootfs": True,
        "CpuQuota": 4 * seen["HostConfig"]["CpuPeriod"],
        "Memory": 2**27,
        "MemorySwap": 2**27,
        "PidsLimit": 52,
    }
    assert {name: seen["HostConfig"][name] for name in confinement} == confinement
    assert all(Path(mount["Source"]).is_relative_to(bench.folder) for mount in seen["Mounts"])
    assert (bench.checkout / ".git/config").stat().st_uid == 0  # it may be a mirror's too


def test_container_goes_when_its_owner_is_killed(bench, docker_engine):
    holds_on = "exec 2>&-; for n in 1 2 3 4 5 6 7 8 9; do sleep 99 >/proc/$n/fd/0 & done"
    owner = forked(bench.sh, f"{holds_on}; touch on; sleep 100")
    try:
        eventually((bench.checkout / "on").exists)
    finally:
        owner.kill()
        owner.join()
    eventually(lambda: not docker_engine.containers())


def test_container_that_is_stopped_from_outside_is_an_error_once(bench, docker_engine):
    with bench.open() as sandbox:
        sandbox.run(["true"])
        docker_engine.api.kill(*docker_engine.containers())
        with pytest.raises(SandboxError, match="Docker did not run a command"):
            sandbox.run(["true"])
        assert sandbox.run(["true"]).status == 0
        with pytest.raises(SandboxError, match="argument list too long"):
            sandbox.run(["true", "x" * 2**18])
    assert docker_engine.containers() == []


@pytest.mark.parametrize(("source", "target"), [(".git", "app/bin"), ("app", "modules")])
def test_no_link_decides_what_is_mounted_or_where(bench, source, target):
    (bench.folder / "elsewhere").mkdir()
    (bench.checkout / "app").symlink_to(bench.folder / "elsewhere")
    setup = SandboxSetup((Mount(bench.checkout / source, CHECKOUT / target),))
    with pytest.raises(SandboxError, match="is a link"), bench.open(setup) as sandbox:
        sandbox.run(["true"])


def test_reaper_takes_orphans_and_nothing_else(bench, docker_engine):
    def create(labels):
        return docker_engine.api.create_container(IMAGE, "true", labels=labels)["Id"]

    with subprocess.Popen(["true"]) as ended:
        dead = {reaper.OWNER: str(ended.pid)}
    create(reaper.labels() | dead)
    others = {
        create(reaper.labels() | {reaper.OWNER: str(os.getppid())}),
        create(dead | {reaper.PID_NAMESPACE: "another process namespace"}),
        create({}),
    }
    with bench.open() as sandbox:
        sandbox.run(["true"])
        assert choose(AUTO, bench.folder, [shop(image=IMAGE)]) is DOCKER
        assert len(left := set(docker_engine.containers())) == 4
    for container in others:
        reaper.remove(docker_engine.api, container)
    assert others < left


@pytest.mark.parametrize(("state", "is_orphan"), [("created", True), ("running", False)])
def test_old_container_of_an_owner_elsewhere_is_an_orphan_unless_it_runs(state, is_orphan):
    labels = {reaper.OWNER: "1", reaper.PID_NAMESPACE: "an earlier boot"}
    container = {"Labels": labels, "State": state, "Created": time.time() - 3600}
    assert reaper.is_orphan(container) is is_orphan


def test_auto_takes_docker_for_just_the_repositories_that_have_an_image(docker_engine, tmp_path):
    require_bubblewrap()
    assert choose(AUTO, tmp_path, [shop(), shop(image=IMAGE)]) is AUTO
    assert toolchain_for(AUTO, shop()).image is None
    image_id = docker_engine.api.inspect_image(IMAGE)["Id"]
    assert image_id in repr(toolchain_for(AUTO, shop(image=IMAGE)))
    assert list(tmp_path.iterdir()) == []


def test_what_the_engine_lacks_is_named_with_its_remedy(docker_engine, tmp_path):
    assert "run `cypherfix sandbox build`" in refusal(DOCKER, tmp_path)
    assert "cypherfix sandbox build" in refusal(AUTO, tmp_path, shop(runtime="other"))
    for name in ("absent:1", "../version", "A B"):
        assert "pull or build it" in refusal(AUTO, tmp_path, shop(image=name))
    assert "install that runtime" in refusal(AUTO, tmp_path, shop(image=IMAGE, runtime="runsc"))
    docker_engine.api.import_image_from_data(bytes(1024), "empty")
    assert "image that has /bin/sh" in refusal(AUTO, tmp_path, shop(image="empty"))
    assert docker_engine.containers() == []


def test_ordinary_user_needs_the_engines_group_and_then_owns_what_is_made(docker_engine):
    def as_nobody(folder, group):
        nobody = pwd.getpwnam("nobody")
        os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        os.setgroups([] if group is None else [group])
        os.setgid(nobody.pw_gid)
        os.setuid(nobody.pw_uid)
        os.environ["HOME"] = str(folder)
        if group is None:
            assert "usermod -aG docker" in refusal(DOCKER, folder)
            return
        bench = Bench(folder, Docker, find_image(IMAGE))
        with bench.open(
            SandboxSetup((Mount(bench.checkout / ".git", CHECKOUT / "a/b"),))
        ) as sandbox:
            assert sandbox.run(["touch", "made", "/tmp/made"]).status == 0
        assert {path.stat().st_uid for path in folder.rglob("*")} == {nobody.pw_uid}

    for group in (None, docker_engine.admit_others()):
        with tempfile.TemporaryDirectory() as folder:
            (child := forked(as_nobody, Path(folder), group)).join()
        assert child.exitcode == 0


def test_built_image_becomes_the_default(docker_engine, tmp_path):
    (file := tmp_path / "Dockerfile").write_text(f"FROM {IMAGE}\nRUN exit 3\n")
    assert "the build failed" in cypherfix("sandbox", "build", "--file", file, status=1).stderr

    file.write_text(f"FROM {IMAGE}\nRUN ln -s true /usr/bin/go\nVOLUME /data\nENTRYPOINT false\n")
    built = answer("sandbox", "build", "--file", file)
    try:
        assert toolchain_for(AUTO).image == built["id"]
        assert toolchain_for(SandboxChoice.BUBBLEWRAP).image is None
        assert programs_in_sandbox(AUTO, tmp_path) == ["python3", "go"]
    finally:
        docker_engine.api.remove_image(DEFAULT_IMAGE)
    assert not docker_engine.api.volumes()["Volumes"]


def test_recipe_fix_is_verified_by_tests_in_the_repositorys_image(docker_engine, tmp_path):
    in_image = f"import os\nassert os.environ['JAVA_HOME'] == {IMAGE_ENV['JAVA_HOME']!r}\n"
    files = {"pin.py": PIN, "test_pin.py": in_image + PIN_TEST}
    user = User(tmp_path / "state")

    remediations = user.triage(make_repository(tmp_path / "shop", files), image=IMAGE)
    fix = user.fix(remediations, sandbox=DOCKER).about("pin.py")

    assert (fix.outcome, fix.verified) == (Outcome.BRANCH_CREATED, True), fix.reason
    assert docker_engine.containers() == []
