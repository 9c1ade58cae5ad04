from msgspec.structs import replace

from codefix.packages.goal import UpgradeGoal
from codefix.packages.upgrading import propose_upgrade
from tests.codefix.packages.kit import Project, advisory


def about_semver(version, *fixed, rule="ADVISORY-1"):
    return advisory("npm", "package-lock.json", "semver", version, *fixed, rule=rule)


def test_each_copy_stays_on_its_major_line():
    copies = ["5.7.1", "6.3.0", "7.0.0"]
    goal = UpgradeGoal([about_semver("5.7.1", "5.7.2", "6.3.1", "7.5.2")], "npm", copies)

    assert list(map(goal.target, copies)) == ["5.7.2", "6.3.1", "7.5.2"]


def test_each_copy_stays_on_its_line_when_each_report_names_only_that_lines_fix():
    copies = ["5.7.1", "7.0.0"]
    goal = UpgradeGoal(
        [about_semver("5.7.1", "5.7.2"), about_semver("7.0.0", "7.5.2")], "npm", copies
    )

    assert list(map(goal.target, copies)) == ["5.7.2", "7.5.2"]
    assert not goal.is_vulnerable("5.7.2")


def test_of_two_reports_that_disagree_on_one_copys_fix_both_are_satisfied():
    first = about_semver("5.7.1", "5.7.2")
    second = replace(about_semver("5.7.1", "6.0.0"), id="another scanner's")

    assert UpgradeGoal([first, second], "npm", ["5.7.1"]).target("5.7.1") == "6.0.0"


def test_the_target_clears_an_advisory_that_begins_on_the_way_up():
    first = about_semver("5.7.1", "6.0.0")
    second = about_semver("6.1.0", "5.0.1", "6.3.1", rule="ADVISORY-2")

    assert UpgradeGoal([first, second], "npm", ["5.7.1", "6.1.0"]).target("5.7.1") == "6.3.1"


def test_an_older_copy_that_the_scanner_passed_over_is_left_but_none_may_be_added():
    goal = UpgradeGoal([about_semver("7.0.0", "7.5.2")], "npm", ["5.7.1", "7.0.0"])

    assert not goal.is_vulnerable("5.7.1")
    assert goal.is_vulnerable("6.3.0")


def test_a_fix_on_an_older_line_is_no_way_out():
    (only,) = UpgradeGoal([about_semver("7.0.0", "5.7.2")], "npm", ["7.0.0"]).advisories.values()

    assert (only.fixes, only.affects("7.0.0"), only.affects("7.1.0")) == ([], True, None)


def test_an_old_copy_that_came_with_a_change_beneath_is_not_taken_for_scanned(tmp_path):
    on_base = "lib==7.0; os_name == 'posix'\n"
    stacked = on_base + "lib==5.0; os_name == 'nt'\n"
    project = Project(tmp_path, {"requirements.txt": stacked})
    findings = [advisory("PyPI", "requirements.txt", "lib", "7.0", "7.5")]

    (edit,) = propose_upgrade(findings, project.tree, project.workdir, lambda *_: ["7.0"]).edits

    assert edit.after.count(b"==7.5") == 2
