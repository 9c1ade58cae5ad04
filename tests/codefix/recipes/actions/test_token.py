import json

import pytest
import yaml

from cypherfix_core.weaknesses import Weakness
from tests.codefix.recipes.kit import Kit

FILES = {
    "package.json": json.dumps(
        {"scripts": {"test": "npm run lint && jest", "lint": "eslint .", "ship": "git push"}}
    ),
    "web/package.json": json.dumps({"scripts": {"test": "jest", "posttest": "git fetch"}}),
    "Makefile": "GO ?= go\nall: vet\n\t@$(GO) test ./...\n\nvet:\n\tgo vet\nship: tag\n"
    "tag:\n\tgit tag a && \\\n\t  git push\n",
    "check.sh": "say() { echo $1; }\nsay hello\n./check.sh\n",
    "tidy/action.yml": "runs: {steps: [{run: rm -r build}, {uses: actions/cache@v4}]}",
    "ship/action.yml": "runs: {steps: [{run: git push}]}",
    "ship.sh": "git push\n",
}
credentials = Kit(".github/workflows/ci.yml", Weakness.PERSISTED_CREDENTIALS, FILES)
permissions = Kit(".github/workflows/ci.yml", Weakness.EXCESSIVE_PERMISSIONS, FILES)


def workflow(step, top="on: push"):
    steps = f"      - uses: actions/checkout@v4\n      - {step}\n"
    return f"{top}\n\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n{steps}"


@pytest.mark.parametrize(
    "step",
    [
        "uses: actions/setup-node@v4",
        "run: npm ci && npm test",
        "run: make",
        "uses: ./tidy",
        "run: sudo bash check.sh",
        "run: python -m pytest | tee log; git diff --exit-code",
        "run: ./mvnw -B verify --file pom.xml",
    ],
)
def test_a_job_that_only_reads_loses_its_stored_and_its_writing_token(step):
    before = workflow(step)
    stored = "@v4\n        with:\n          persist-credentials: false\n"
    assert credentials.fixed(before) == before.replace("@v4\n", stored, 1)
    assert permissions.fixed(before) == workflow(step, "on: push\n\npermissions:\n  contents: read")


@pytest.mark.parametrize("kit", [credentials, permissions])
@pytest.mark.parametrize(
    ("step", "culprit"),
    [
        ("run: git push", "git push"),
        ("run: echo $(git ls-remote)", "git ls-remote"),
        ("run: npm run ship", "git push"),
        ("run: cd web && npm test", "git fetch"),
        ("{run: npm test, working-directory: web}", "git fetch"),
        ("run: make ship", "git tag"),
        ("run: ./ship.sh", "git push"),
        ("uses: ./ship", "git push"),
        ("run: python release.py", "python release.py"),
        ("run: mvn release:prepare", "mvn release:prepare"),
        ("run: npx semantic-release", "semantic-release"),
        ("uses: someone/auto-commit@v1", "someone/auto-commit"),
        ("uses: ./.github/actions/ours", "ours"),
    ],
)
def test_a_step_that_may_fetch_or_push_is_named(kit, step, culprit):
    assert culprit in kit.declined(workflow(step)).reason


def test_the_setting_joins_a_checkouts_other_inputs():
    before = workflow("run: go test").replace("@v4", "@v4\n        with:\n           lfs: true # a")
    expected = before.replace("# a", "# a\n           persist-credentials: false")
    assert credentials.fixed(before) == expected


def test_a_job_that_needs_more_gets_it_and_an_unknown_one_is_left_alone():
    scan = workflow(
        "uses: github/codeql-action/upload-sarif@v3", "on: push\npermissions: write-all"
    )
    fixed = yaml.safe_load(permissions.fixed(scan))
    assert fixed["permissions"] == {"contents": "read"}
    assert fixed["jobs"]["a"]["permissions"]["security-events"] == "write"

    both = workflow("run: go test").replace("  a:", "  a:  #!") + "  b:\n    uses: ./other.yml\n"
    fixed = yaml.safe_load(permissions.fixed(both))
    assert fixed["jobs"]["a"]["permissions"] == {"contents": "read"}
    assert "permissions" not in {*fixed, *fixed["jobs"]["b"]}


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (workflow("run: curl -u ${{ secrets.GITHUB_TOKEN }}"), "hands its token on"),
        (workflow("run: go test", "on: push\nenv: {A: '${{ github.token }}'}"), "hands its token"),
        (workflow("uses: actions/deploy-pages@v4"), "how it is used"),
        (workflow("run: go test", "on: workflow_call"), "callers"),
    ],
)
def test_permissions_that_cannot_be_worked_out_are_declined(code, reason):
    assert reason in permissions.declined(code).reason
