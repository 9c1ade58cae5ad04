import subprocess
from textwrap import indent

import pytest
import yaml

from cypherfix_core.weaknesses import Weakness
from tests.codefix.recipes.kit import Kit

kit = Kit(".github/workflows/ci.yml", Weakness.WORKFLOW_INJECTION)
TITLE = "${{ github.event.issue.title }}"


def workflow(script, job="runs-on: ubuntu-latest", on="issues"):
    script = indent(script.replace("@", TITLE), " " * 10)
    return f"on: {on}\njobs:\n  a:\n    {job}\n    steps:\n      - run: |\n{script}\n"


def step_of(text):
    return yaml.safe_load(text)["jobs"]["a"]["steps"][0]


SCRIPTS = [
    ('echo "Né: @!"', 'echo "Né: ${ISSUE_TITLE}!"'),
    ("echo '@'", 'echo "${ISSUE_TITLE}"'),
    ("echo '$1 @ \"'", "echo '$1 '\"${ISSUE_TITLE}\"' \"'"),
    ("echo '@ costs $5'", "echo \"${ISSUE_TITLE}\"' costs $5'"),
    ("echo @", 'echo "${ISSUE_TITLE}"'),
    ('a=@\necho "$a"', 'a="${ISSUE_TITLE}"\necho "$a"'),
    ("printf %s --title=@", 'printf %s --title="${ISSUE_TITLE}"'),
    ("cat <<EOF\n'@' $0 @\nEOF", "cat <<EOF\n'${ISSUE_TITLE}' $0 ${ISSUE_TITLE}\nEOF"),
    ("echo \"$(echo '@' | tr a b)\"", 'echo "$(echo "${ISSUE_TITLE}" | tr a b)"'),
    ('[[ "@" == c* ]] && echo c; true', '[[ "${ISSUE_TITLE}" == c* ]] && echo c; true'),
    ("echo # @", "echo # ${ISSUE_TITLE}"),
]


@pytest.mark.parametrize(("before", "after"), SCRIPTS)
def test_an_ordinary_value_prints_the_same_and_a_hostile_one_runs_nothing(before, after, tmp_path):
    step = step_of(kit.fixed(workflow(before)))
    assert step == {"run": after + "\n", "env": {"ISSUE_TITLE": TITLE}}

    def output(script, title=""):
        env = {"ISSUE_TITLE": title, "PATH": "/usr/bin:/bin"}
        return subprocess.run(["bash", "-c", script], env=env, cwd=tmp_path, stdout=-1).stdout

    assert output(after, "crash-1.2") == output(before.replace("@", "crash-1.2"))
    output(after, "$(touch a)`touch b`\"; touch c; \"'; touch d; '\nEOF\ntouch e")
    assert not list(tmp_path.iterdir())


def test_only_the_script_and_its_env_change():
    kit.check(
        """
        \ufeff# Gruß
        on: [issues]
        jobs:
            a:
                runs-on: ${{ matrix.os }}
                strategy: {matrix: {os: [ubuntu-22.04, macos-14]}}
                steps:
                -   name: Greet  # politely
                    run: >
                        echo "${{ matrix.os }} ${{ github.sha }}"
                        "${{github.event.issue.title}}"

                -   run: 'echo ''${{ inputs.who }}'' "${{ github.head_ref }}"'
                    env:
                        INPUTS_WHO: taken
                -   env:
                        BODY: ${{ github.event.issue.body }}
                    run: echo "${{ github.event.issue.body }}"
        """,
        """
        \ufeff# Gruß
        on: [issues]
        jobs:
            a:
                runs-on: ${{ matrix.os }}
                strategy: {matrix: {os: [ubuntu-22.04, macos-14]}}
                steps:
                -   name: Greet  # politely
                    env:
                      ISSUE_TITLE: ${{ github.event.issue.title }}
                    run: >
                        echo "${{ matrix.os }} ${{ github.sha }}"
                        "${ISSUE_TITLE}"

                -   run: 'echo "${INPUTS_WHO_2}" "${GITHUB_HEAD_REF}"'
                    env:
                        INPUTS_WHO: taken
                        INPUTS_WHO_2: ${{ inputs.who }}
                -   env:
                        BODY: ${{ github.event.issue.body }}
                    run: echo "${BODY}"
        """,
    )


@pytest.mark.parametrize(
    ("on", "argument"),
    [
        ("pull_request", '"${GITHUB_HEAD_REF}"'),
        ("[push, pull_request]", '${GITHUB_HEAD_REF:+"${GITHUB_HEAD_REF}"}'),
    ],
)
def test_an_unquoted_branch_that_may_be_empty_stays_no_argument(on, argument):
    fixed = kit.fixed(workflow("git log ${{ github.head_ref }}", on=on))
    assert step_of(fixed) == {"run": f"git log {argument}\n"}


ACTION = 'runs:\n  using: composite\n  steps:\n  - shell: bash\n    run: ls "${{ inputs.dir }}"\n'
action = Kit("tools/list/action.yml", Weakness.WORKFLOW_INJECTION)


def test_a_composite_action_is_fixed():
    [step] = yaml.safe_load(action.fixed(ACTION))["runs"]["steps"]
    assert (step["run"], step["env"]) == ('ls "${INPUTS_DIR}"', {"INPUTS_DIR": "${{ inputs.dir }}"})


def test_an_input_that_a_caller_gives_for_the_shell_to_expand_is_declined():
    caller = "jobs:\n  a:\n    steps:\n    - uses: ./tools/list\n      with:\n        dir: $HOME\n"
    declined = action.declined(ACTION, {".github/workflows/ci.yml": caller})
    assert ".github/workflows/ci.yml" in declined.reason
    assert "INPUTS_DIR" in declined.hint


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("pytest ${{ inputs.options }}", "several words"),
        ("for one in @; do echo; done", "several words"),
        ("@ --version", "command to run"),
        ('eval "echo @"', "`eval`"),
        ('docker run a sh -ec "echo @"', "`sh`"),
        ("python3 -c 'print(\"@\")'", "`python3`"),
        ('sed -i "s/a/@/" file', "`sed`"),
        ('echo "ls @" | sudo bash', "`bash`"),
        ("python - <<EOF\nprint('@')\nEOF", "`python`"),
        ("cat <<EOF | sh\necho '@'\nEOF", "`sh`"),
        ("cat <<'EOF'\n@\nEOF", "quoted heredoc"),
        ("echo $((@ + 1))", "syntax"),
        ('[[ "@" -gt 1 ]]', "arithmetic"),
        ("[[ a == @ ]]", "pattern"),
        ('echo "${{ toJSON(github) }}"', "JSON"),
        ('if echo "@"', "does not parse"),
    ],
)
def test_a_place_where_a_variable_would_differ_or_still_be_code_is_declined(script, reason):
    assert reason in kit.declined(workflow(script)).reason


@pytest.mark.parametrize(
    "job",
    [
        "runs-on: windows-latest",
        "runs-on: self-hosted",
        "runs-on: ${{ matrix.os }}\n    strategy: {matrix: {os: [ubuntu], include: [os: windows]}}",
        "runs-on: ubuntu-latest\n    defaults: {run: {shell: pwsh}}",
    ],
)
def test_a_step_that_may_run_in_another_shell_is_declined(job):
    assert "bash" in kit.declined(workflow('echo "@"', job)).reason


def test_the_scan_reports_only_what_outsiders_write():
    assert kit.detected(workflow('eval "@"')) == [6]
    for expression in ("inputs.a", "github.sha", "contains(github.event.issue.title, 'a')"):
        assert kit.detected(workflow(f'echo "${{{{ {expression} }}}}"')) == []
