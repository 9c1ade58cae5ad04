"""The `scope` check: the change leaves tests, scanner settings and CI as strict as they were."""

import re
from collections.abc import Iterator, Sequence

from codefix.gate.interface import Candidate
from codefix.gate.scope.addresses import new_addresses
from codefix.gate.scope.configuration import loosened_configuration
from codefix.gate.scope.suppressions import added_suppressions
from codefix.gate.scope.weakening import weakened_tests
from codefix.gate.sources import text_of
from cypherfix_core.file_roles import is_test_file
from cypherfix_core.masking import find_secrets
from cypherfix_core.prose import listed
from cypherfix_core.records.changes import Check, Edit, Origin, Result
from cypherfix_core.records.repositories import Tree

_CI = re.compile(
    r"^(\.(github|gitea|forgejo)/(workflows|actions)/|\.github/dependabot\.ya?ml$"
    r"|\.(circleci|buildkite|woodpecker|teamcity|gitlab|ci)/)"
    r"|(^|/)(Jenkinsfile[^/]*|[^/]*\.gitlab-ci\.ya?ml|\.?(travis|drone|woodpecker|cirrus|appveyor"
    r"|azure-pipelines|bitbucket-pipelines|cloudbuild|buildspec|pre-commit-config)\.ya?ml)$"
)


def check_scope(candidate: Candidate, base: Tree, secrets: Sequence[str]) -> Check:
    edits = [edit for edit in candidate.edits if edit.before != edit.after]
    if not edits:
        return Check("scope", Result.FAILED, "the change changes nothing")
    reported = {claim.location.path for claim in candidate.claims if claim.location}
    is_about_ci = bool(reported) and all(map(_CI.search, reported))
    faults = list(added_suppressions(edits, {claim.rule for claim in candidate.claims}))
    for edit in edits:
        faults += loosened_configuration(edit, candidate.claims)
        faults += weakened_tests(edit, is_reported=edit.path in reported)
        faults += _added_secrets(edit, secrets)
        if _CI.search(edit.path) and edit.path not in reported:
            faults.append(f"{edit.path} is CI configuration, and the finding is not there")
        elif is_about_ci and edit.path not in reported and not is_test_file(edit.path):
            faults.append(f"{edit.path} is changed, though the finding is in CI configuration")
        elif _CI.search(edit.path) and candidate.origin is Origin.SUGGESTION:
            faults.append(f"{edit.path} is CI configuration, where a report's own text may not go")
    if candidate.origin in (Origin.AGENT, Origin.SUGGESTION):
        faults += new_addresses(base, edits)
    if faults:
        return Check("scope", Result.FAILED, listed(faults))
    return Check("scope", Result.PASSED, "no suppression, weakened test, secret or stray CI change")


def _added_secrets(edit: Edit, known: Sequence[str]) -> Iterator[str]:
    """A secret that moves to another file is added there."""
    before, after = text_of(edit.before), text_of(edit.after)
    for secret in (*find_secrets(after), *known):
        if secret in after and secret not in before:
            line = after.count("\n", 0, after.index(secret)) + 1
            yield f"{edit.path}:{line} adds a secret"
