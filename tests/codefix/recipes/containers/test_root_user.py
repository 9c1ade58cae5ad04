import pytest

from codefix.recipes.catalog import propose
from cypherfix_core.weaknesses import Weakness
from tests.codefix.recipes.fixing import finding
from tests.codefix.recipes.kit import Kit
from tests.trees import MemoryTree

FILES = {
    "package.json": '{"scripts": {"start": "node server.js", "dev": "nodemon"}}',
    "server.js": "app.listen(3000)",
    "test/a.test.js": "fs.writeFileSync('a', '')",
    "app.py": "open('menu').read()",
    "main.go": "package main",
}
kit = Kit("Dockerfile", Weakness.ROOT_USER, FILES)
NODE = 'FROM node:22-slim\nRUN npm ci\nEXPOSE 3000\nCMD ["npm", "start"]\n'


@pytest.mark.parametrize(
    "after",
    [
        NODE.replace("CMD", "USER node\n# Serves\nCMD"),
        "\ufeffARG V=3.12\nfrom python:$V\nENV PORT 8000\nEXPOSE ${PORT}/tcp\n"
        "RUN <<EOF\nUSER a\nEOF\n"
        "USER 65534:65534\nCMD gunicorn -b :$PORT \\\n  # two\n  app:app",
        "FROM golang AS build\nRUN mkdir /root/a\nFROM scratch AS base\nEXPOSE 8080\nFROM base\n"
        'COPY --from=build /shop /shop\nUSER 65534:65534\nENTRYPOINT ["/shop"]\nCMD ["serve"]\n',
    ],
)
def test_the_program_runs_as_a_user_that_the_image_has(after):
    before = after.replace("USER node\n", "").replace("USER 65534:65534\n", "")
    assert kit.fixed(before) == after


def test_a_finding_without_a_line_means_the_last_stage():
    findings = [finding(Weakness.ROOT_USER, 0, path="Dockerfile")]
    assert propose(findings, MemoryTree({**FILES, "Dockerfile": NODE})).fixed


@pytest.mark.parametrize(
    ("old", "new", "files", "reason"),
    [
        ("3000", "80", {}, "ports"),
        ("EXPOSE 3000", "", {}, "ports"),
        ("node:22-slim", "nginx", {}, "nginx"),
        ("RUN npm ci", "USER root", {}, "chooses root"),
        ("RUN npm ci", "VOLUME /data", {}, "VOLUME"),
        ("RUN npm ci", "RUN pip install --user a", {}, "--user"),
        ('"start"]', '"start"]\nRUN npm prune', {}, "goes on"),
        ('"start"', '"run", "dev"', {}, "nodemon"),
        ('"npm", "start"', '"./boot"', {"boot": "#!/bin/sh"}, "./boot"),
        ("", "", {"server.js": "fs.createWriteStream('log')"}, "server.js"),
        ("", "", {"db.js": "require('better-sqlite3')"}, "db.js"),
        ("", "", {"compose.yml": "services: {a: {build: ., volumes: [a:/a]}}"}, "volumes"),
        ("", "", {"compose.yml": "services: {a: {build: ., ports: ['8080:80']}}"}, "ports"),
        ("", "", {"k8s/a.yaml": "volumeMounts: []"}, "k8s/a.yaml"),
    ],
)
def test_an_image_that_may_need_root_is_declined(old, new, files, reason):
    assert reason in kit.declined(NODE.replace(old, new), files).reason


def test_an_image_with_a_user_of_its_own_is_not_reported():
    assert kit.detected(NODE) == [4]
    assert kit.detected(NODE + "USER 1000") == []
    assert kit.detected(NODE.replace("node:22-slim", "gcr.io/distroless/nodejs:nonroot")) == []
