"""Real git repositories, made and changed as a person would."""

import subprocess

PERSON = ("-c", "user.name=Developer", "-c", "user.email=developer@example.com")


def git(folder, *arguments):
    command = ["git", "-C", str(folder), *PERSON, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stderr + done.stdout
    return done.stdout.strip()


def commit(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message=Work")
    return git(folder, "rev-parse", "HEAD")


def make_repository(folder, files, branch="main"):
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet", f"--initial-branch={branch}")
    commit(folder, files)
    return folder


def fix_branches(folder):
    return git(folder, "branch", "--list", "--format=%(refname:short)", "cypherfix/*").split()


def blob(folder, revision, path):
    return subprocess.check_output(["git", "-C", folder, "cat-file", "blob", f"{revision}:{path}"])


# Small modules with one weakness each, and tests that run them.
MAIN = '\n\nif __name__ == "__main__":\n    print({})\n'  # a caller, which shows a recipe the input
FEED = "import yaml\n\n\ndef titles(text):\n    return yaml.load(text, Loader=yaml.Loader)\n"
FEED += MAIN.format('titles("[Dune]")')
FEED_TEST = """import unittest

import feed


class Feed(unittest.TestCase):
    def test_titles(self):
        self.assertEqual(feed.titles("[a]"), ["a"])
"""
# Its rewrite keeps behaviour, so its test verifies it.
PIN = 'import random\n\n\ndef digit():\n    return random.choice("0123456789")\n'
PIN_TEST = """import unittest

import pin


class Pin(unittest.TestCase):
    def test_digit(self):
        self.assertTrue(pin.digit().isdigit())
"""
ORDER = "def quantity(text):\n    return eval(text)\n" + MAIN.format('quantity("12")')
ORDER_TEST = """import unittest

import order


class Order(unittest.TestCase):
    def test_cartons(self):
        self.assertEqual(order.quantity("2 * 3"), 6)
"""
# Two weaknesses on one line, whose fixes conflict.
CLIENT = "import requests\n\n\ndef fetch(url):\n    return requests.get(url, verify=False)\n"
CLIENT += MAIN.format('fetch("https://api.example.com/stock")')
