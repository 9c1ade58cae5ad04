import pytest
import yaml

from cypherfix_core.weaknesses import Weakness
from tests.codefix.recipes.kit import Kit

BUILT = {"app/Dockerfile": 'FROM node:22\nCOPY . .\nCMD ["./start.sh"]\n', "app/start.sh": "node a"}
compose = Kit("compose.yml", Weakness.PRIVILEGE_ESCALATION, BUILT)
pods = Kit("deploy/shop.yaml", Weakness.PRIVILEGE_ESCALATION, BUILT)


def test_services_of_official_or_readable_images_get_the_option():
    compose.check(
        """
        x-quiet: &quiet
          logging: {driver: none}
        services:
          db:
            image: docker.io/library/postgres:16
            security_opt:
            - label:disable # for the volume
            <<: *quiet

          # The cache
          cache:
            image: redis
            security_opt: [a]
            healthcheck: {test: [CMD, redis-cli, -h, cache, ping]}
          app:
            build: app
            command: |
              node a

        volumes: {}""",
        """
        x-quiet: &quiet
          logging: {driver: none}
        services:
          db:
            image: docker.io/library/postgres:16
            security_opt:
            - label:disable # for the volume
            - no-new-privileges:true
            <<: *quiet

          # The cache
          cache:
            image: redis
            security_opt: [a, "no-new-privileges:true"]
            healthcheck: {test: [CMD, redis-cli, -h, cache, ping]}
          app:
            build: app
            command: |
              node a
            security_opt:
              - no-new-privileges:true

        volumes: {}""",
    )


@pytest.mark.parametrize(
    ("service", "files", "reason"),
    [
        ("image: someone/vpn", {}, "someone/vpn"),
        ("image: redis\n    privileged: true", {}, "privileged"),
        ("image: alpine\n    command: sudo ls", {}, "sudo"),
        ("image: alpine\n    healthcheck: {test: [CMD, ping, db]}", {}, "ping"),
        ("build: app", {"app/Dockerfile": "FROM debian\nRUN chmod u+s /bin/a"}, "chmod u+s"),
        ("build: app", {"app/start.sh": "sudo node a"}, "app/start.sh"),
        ("build: app", {"app/a.js": "exec('ping -c 1 ' + host)"}, "app/a.js"),
        ("image: node\n    volumes: ['./app:/a']", {"app/a.js": "spawn('sudo', a)"}, "app/a.js"),
        (
            "image: redis",
            {"compose.a.yml": "services: {a: {security_opt: [no-new-privileges]}}"},
            "merged",
        ),
        ("&a\n    image: redis", {}, "anchor"),
        ("{image: redis}", {}, "one key on each line"),
    ],
)
def test_a_service_that_may_gain_privileges_is_declined(service, files, reason):
    assert reason in compose.declined(f"services:\n  a:\n    {service}\n", files).reason


def pod(container):
    return f"kind: Pod\nspec:\n  containers:\n  - name: a\n    {container}\n"


def test_each_container_of_a_reported_object_gets_the_setting():
    before = """
        kind: Service
        ---
        kind: CronJob  #!
        spec:
          jobTemplate:
            spec:
              template:
                spec:
                  initContainers:
                    - image: busybox
                      name: wait
                  containers:
                    - image: redis:7
                      securityContext:
                        runAsUser: 999
        """
    _, job = yaml.safe_load_all(pods.fixed(before))
    spec = job["spec"]["jobTemplate"]["spec"]["template"]["spec"]
    assert [one["securityContext"] for one in spec["initContainers"] + spec["containers"]] == [
        {"allowPrivilegeEscalation": False},
        {"runAsUser": 999, "allowPrivilegeEscalation": False},
    ]


@pytest.mark.parametrize(
    "files",
    [
        {"compose.yml": "services: {a: {image: acme/shop, build: app}}"},
        {"skaffold.yaml": "build: {artifacts: [{image: acme/shop, context: app}]}"},
        {
            ".github/workflows/a.yml": "jobs: {a: {steps: [{uses: docker/build-push-action@v6, "
            "with: {context: app, tags: 'acme/shop:${{ github.sha }}'}}]}}"
        },
    ],
)
def test_an_image_that_the_repository_builds_is_judged_by_its_dockerfile(files):
    code = pod("image: acme/shop:1.2")
    assert "allowPrivilegeEscalation: false" in pods.fixed(code, files)
    assert "sudo" in pods.declined(code, files | {"app/start.sh": "sudo a"}).reason


@pytest.mark.parametrize(
    ("container", "reason"),
    [
        ("image: acme/shop", "acme/shop"),
        ("image: redis\n    securityContext: {privileged: true}", "privileged"),
        ("image: redis\n    securityContext: {capabilities: {add: [SYS_ADMIN]}}", "capabilities"),
        ("image: redis\n    securityContext: {allowPrivilegeEscalation: true}", "asks for"),
        ("image: alpine\n    command: [sudo, ls]", "sudo"),
        ("image: {{ .Values.image }}", "template"),
        ("image: redis\n    {{- include 'a' . }}", "template"),
        ("image: " + "[" * 70 + "]" * 70, "nested"),
    ],
    ids=lambda value: value[:30],
)
def test_a_container_that_may_gain_privileges_is_declined(container, reason):
    assert reason in pods.declined(pod(container).replace("Pod", "Pod  #!")).reason


seccomp = Kit("deploy/shop.yaml", Weakness.NO_SECCOMP)


def test_a_known_image_gets_the_default_seccomp_profile():
    profile = "securityContext:\n      seccompProfile:\n        type: RuntimeDefault"
    seccomp.check(pod("image: redis"), pod(f"image: redis\n    {profile}"))


@pytest.mark.parametrize(
    ("container", "reason"),
    [
        ("image: acme/shop", "acme/shop"),
        ("image: redis\n    securityContext: {seccompProfile: {type: Unconfined}}", "unconfined"),
        ("image: alpine\n    command: [unshare, -r, id]", "unshare"),
    ],
)
def test_a_container_that_may_need_any_system_call_is_declined(container, reason):
    assert reason in seccomp.declined(pod(container)).reason


def test_a_pods_seccomp_profile_covers_its_containers():
    profile = "  securityContext: {seccompProfile: {type: RuntimeDefault}}\n"
    assert seccomp.detected(pod("image: redis")) == [4]
    assert seccomp.detected(pod("image: redis") + profile) == []
