"""The test runners that the gate knows. In one folder, the first that fits a language wins."""

from codefix.gate.suites.runners import (
    build,
    cargo,
    command,
    django,
    go,
    gradle,
    maven,
    npm,
    pytest,
    unittest,
)
from codefix.gate.suites.runners.interface import Runner

DETECTED = (
    django.RUNNER,
    pytest.RUNNER,
    unittest.RUNNER,
    npm.RUNNER,
    go.RUNNER,
    cargo.RUNNER,
    maven.RUNNER,
    gradle.RUNNER,
)
RUNNERS: dict[str, Runner] = {
    runner.name: runner for runner in (*DETECTED, pytest.EITHER, command.RUNNER, build.RUNNER)
}
