"""Ranges mean what they mean to npm."""

import json
import random
import shutil
import subprocess
from itertools import product
from pathlib import Path

import pytest

from cypherfix_core.lockfiles.javascript.ranges import Spec
from cypherfix_core.semver import in_range, is_range

SIGNS = ["", "=", "<", "<=", ">", ">="]
TAGS = ["", "-alpha", "-rc.2", "-rc.10", "-0"]
VERSIONS = ["{}.{}.{}{}".format(*parts) for parts in product(range(4), range(3), range(3), TAGS)]
VERSIONS = [version for version in VERSIONS if not version.startswith("0.0.0-")]
ASK_NPM = """
const [library, ranges, versions, includePrerelease] = JSON.parse(fs.readFileSync(0));
const { Range } = require(library);
const parsed = ranges.map((text) => new Range(text, { includePrerelease }));
console.log(JSON.stringify(parsed.map((range) => versions.filter((one) => range.test(one)))));
"""


def some_range(chance, signs):
    def version():
        parts = chance.choices("012", k=chance.choice([1, 2, 3, 3]))
        if parts.count("0") == len(parts):  # npm rewrites a range that has `>=0.0.0` in it
            parts[-1] = "1"
        ends = [*TAGS, "", "", "+build"] if len(parts) == 3 else ["", ".x", ".*"]
        return chance.choice(["", "", "v"]) + ".".join(parts) + chance.choice(ends)

    def alternative():
        if chance.random() < 0.2:
            return f"{version()} - {version()}"
        some = chance.choices(signs, k=chance.randint(1, 2))
        return " ".join(sign + chance.choice(["", " "]) + version() for sign in some)

    return chance.choice(["||", " || "]).join(alternative() for _ in range(chance.randint(1, 2)))


# An advisory, which alone counts pre-releases in, has no `^` or `~`.
@pytest.mark.parametrize(("signs", "early"), [([*SIGNS, "^", "~", "~>"], False), (SIGNS, True)])
def test_random_ranges_admit_what_npm_admits(signs, early):
    if not (npm := shutil.which("npm")):
        pytest.skip("npm is not installed")
    library = subprocess.check_output(
        ["node", "-p", "require.resolve('semver')"], cwd=Path(npm).resolve().parent, text=True
    )
    chance = random.Random(1)
    ranges = ["", "*", "^x", "~*", "<x", ">*", "<=x", "^0", "^0.0", "^0.0.0", "~0", "x - 1"]
    ranges += [some_range(chance, signs) for _ in range(600)]

    question = json.dumps([library.strip(), ranges, VERSIONS, early])
    answers = json.loads(subprocess.check_output(["node", "-e", ASK_NPM], input=question.encode()))

    for text, admitted in zip(ranges, answers, strict=True):
        assert is_range(text)
        ours = [one for one in VERSIONS if in_range(text, one, with_prereleases=early)]
        assert ours == admitted, text


@pytest.mark.parametrize(("text", "outside"), [("~>1.2.3", "1.3.0"), ("^v1.2.3", "2.0.0")])
def test_reports_and_upgrades_read_a_range_alike(text, outside):
    for version, expected in {"1.2.2": False, "1.2.9": True, outside: False}.items():
        assert in_range(text, version) is Spec.of(text).admits(version) is expected


@pytest.mark.parametrize(
    "text", ["latest", "file:../a", "a - b", "1.2.3.4", ">=", "workspace:*", "9" * 99, "1 " * 2000]
)
def test_what_is_no_range_admits_nothing(text):
    assert not is_range(text)
    assert not in_range(text, "1.2.3")
    assert not in_range("*", text)
