"""Python's recipes for archives, XML, cookies and CSRF tokens."""

import io
import tarfile
from textwrap import indent

import pytest

from codefix.recipes.python.project import Project
from cypherfix_core.weaknesses import Weakness
from tests.codefix.recipes.fixing import load
from tests.codefix.recipes.kit import Kit
from tests.trees import MemoryTree

PATH = "shop/views.py"


@pytest.mark.parametrize(
    ("files", "python"),
    [
        ({"pyproject.toml": 'requires-python = "<4,>=3.9"', ".python-version": "3.13"}, (3, 9)),
        ({"pyproject.toml": '[tool.poetry.dependencies]\r\npython = "^3.11.5"'}, (3, 11, 5)),
        ({"setup.py": 'setup(\n    python_requires=">=3.12",\n)'}, (3, 12)),
        ({"Dockerfile": "FROM python:3.11-slim", "runtime.txt": "python-3.10.4"}, (3, 10, 4)),
        ({"shop/.python-version": "3.8.2", "Dockerfile": "FROM python:3.13"}, (3, 8, 2)),
        ({"other/.python-version": "3.13"}, None),
    ],
)
def test_a_projects_python_is_the_oldest_that_it_names(files, python):
    assert Project(PATH, MemoryTree(files)).oldest_python == python


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({"requirements.txt": "lxml-stubs==0.5\nLXML[html5]==5.2.1  # >=9"}, (5, 2, 1)),
        ({"requirements.txt": "lxml; python_version >= '3.9'"}, ()),
        ({"pyproject.toml": '[project]\ndependencies = ["a>=1", "lxml>=4.9"]'}, (4, 9)),
        ({"Pipfile": '[packages]\nlxml = "==5.0"'}, (5, 0)),
        ({"pyproject.toml": '[dependency-groups]\ndev = ["lxml"]'}, None),
        ({"requirements-dev.txt": "lxml", "pyproject.toml": "project = 3"}, None),
        ({"requirements.txt": "lxml", "shop/requirements.txt": "flask"}, None),
    ],
)
def test_a_dependency_counts_only_if_the_project_needs_it_to_run(files, version):
    assert Project(PATH, MemoryTree(files)).oldest("lxml") == version


archives = Kit(PATH, Weakness.PATH_TRAVERSAL, {".python-version": "3.12"})
UNPACK = """\
import tarfile
import tempfile

def unpack(upload, parent):
    folder = tempfile.mkdtemp(dir=parent)
    with tarfile.open(fileobj=upload) as tar:
        tar.extractall(folder)
"""


def tar_of(name):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as tar:
        tar.addfile(tarfile.TarInfo(name))
    return io.BytesIO(content.getvalue())


def test_a_filtered_archive_unpacks_as_before_and_cannot_leave_its_folder(tmp_path):
    fixed = archives.fixed(UNPACK)
    assert fixed == UNPACK.replace("(folder)", '(folder, filter="data")')
    unpack = load(fixed)["unpack"]
    unpack(tar_of("a/b.txt"), tmp_path)
    with pytest.raises(tarfile.OutsideDestinationError):
        unpack(tar_of("../out.txt"), tmp_path)
    assert [path.name for path in tmp_path.rglob("*.txt")] == ["b.txt"]


def test_an_uploaded_archive_is_filtered_wherever_it_goes():
    code = "import tarfile\nfrom flask import request\n"
    code += "tarfile.open(fileobj=request.files['a']).extractall('themes')\n"
    assert archives.fixed(code).endswith("extractall('themes', filter='data')\n")


@pytest.mark.parametrize(
    ("code", "files", "why"),
    [
        (UNPACK, {"pyproject.toml": 'requires-python = ">=3.11"'}, "allows Python 3.11"),
        (UNPACK, {".python-version": "3.7"}, "allows Python 3.7"),
        (UNPACK, {".python-version": ""}, "declare"),
        (UNPACK, {".python-version": "3.14"}, "by default"),
        (UNPACK.replace("(folder)", "(folder, numeric_owner=True)"), {}, "owners"),
        (UNPACK.replace("(folder)", "(parent)"), {}, "only data"),
        (UNPACK.replace("tarfile", "zipfile"), {}, "has no"),
    ],
)
def test_an_archive_is_left_without_evidence_of_its_python_and_content(code, files, why):
    assert why in archives.declined(code, files).reason


def test_the_scan_leaves_out_an_extraction_that_picks_its_members():
    assert archives.detected(UNPACK) == [7]
    assert archives.detected(UNPACK.replace("(folder)", "(folder, members=safe(tar))")) == []


xml = Kit(PATH, Weakness.XXE, {"requirements.txt": "lxml==5.3"})
LXML = """\
from flask import request
from lxml import etree

def read():
    parser = etree.XMLParser(resolve_entities=True)
    return etree.fromstring(request.data, parser)
"""
STANDARD = """\
import xml.etree.ElementTree as ET

import requests

def read(url):
    return ET.fromstring(requests.get(url).text), ET.Element("a")
"""
SAX = """\
from xml.dom import pulldom
from xml.sax import handler, make_parser
from django.http import HttpResponse

def read(request):
    parser = make_parser()
    parser.setFeature(handler.feature_external_ges, True)
    return pulldom.parseString(request.body.decode(), parser=parser)
"""


def test_lxml_goes_on_resolving_internal_entities():
    pointed_at_its_use = LXML.replace("data, parser)", "data, parser)  #!")
    xml.check(pointed_at_its_use, LXML.replace("True", '"internal"'))


def test_a_sax_parser_stops_reading_external_entities():
    xml.check(SAX, SAX.replace("True", "False"))
    assert xml.detected(SAX) == [7]


def test_defusedxml_is_used_where_the_project_has_it():
    after = STANDARD.replace("ET.fromstring", "defusedxml.ElementTree.fromstring")
    after = after.replace("import requests", "import defusedxml.ElementTree\nimport requests")
    xml.check(STANDARD, after, {"requirements.txt": "defusedxml"})


@pytest.mark.parametrize(
    ("code", "files", "why"),
    [
        (LXML, {"requirements.txt": "lxml>=4.9"}, "lxml 5"),
        (STANDARD, {}, "does not depend on"),
        (LXML.replace("request.data", "open('book.xml').read()"), {}, "come from"),
        (LXML + "    etree.parse('own.xml', parser)\n", {}, "come from"),
        (LXML, {"feed.xml": "<!DOCTYPE a [<!ENTITY b 'c'>]><a/>"}, "feed.xml declares"),
        (LXML.replace("True", "True, load_dtd=True"), {}, "DTD"),
        (LXML.replace("resolve_entities=True", ""), {}, "has no"),
    ],
)
def test_a_parser_is_left_when_legitimate_documents_may_use_entities(code, files, why):
    assert why in xml.declined(code, files).reason
    assert xml.detected(code, files) == []


secure, http_only = Kit(PATH, Weakness.COOKIE_NOT_SECURE), Kit(PATH, Weakness.COOKIE_NOT_HTTPONLY)
HTTPS = {"shop/production.py": "SESSION_COOKIE_SECURE = True\n"}
FLASK = """\
from flask import make_response, request

def visit():
    response = make_response(request.cookies.get("cart", ""))
    response.set_cookie("cart", "7")
    return response
"""
DJANGO = """\
import os

from django.shortcuts import redirect

def visit(request):
    response = redirect("/")
    response.set_cookie("cart", "7")
"""


@pytest.mark.parametrize("is_https", [True, False])
def test_a_flask_cookie_is_secure_wherever_the_session_is(is_https):
    import flask

    app = flask.Flask(__name__)
    app.config["SESSION_COOKIE_SECURE"] = is_https
    app.route("/")(load(secure.fixed(FLASK, HTTPS))["visit"])
    assert ("Secure" in app.test_client().get("/").headers["Set-Cookie"]) is is_https


def test_a_django_cookie_follows_the_settings():
    after = DJANGO.replace('"7"', '"7", secure=settings.SESSION_COOKIE_SECURE')
    after = after.replace("from django.", "from django.conf import settings\nfrom django.")
    secure.check(DJANGO, after, HTTPS)


def test_a_setting_is_turned_on_beside_evidence_of_https():
    code = "SECURE_SSL_REDIRECT = True\nSESSION_COOKIE_SECURE = False\n"
    secure.check(code, code.replace("False", "True"))


@pytest.mark.parametrize(
    ("code", "files", "why"),
    [
        (FLASK, {}, "HTTPS"),
        (FLASK, {"shop/production.py": "# SESSION_COOKIE_SECURE = True"}, "HTTPS"),
        (FLASK, {"b/manage.py": "SESSION_COOKIE_SECURE = True"}, "HTTPS"),
        (FLASK.replace('"7"', '"7", secure=False'), HTTPS, "on purpose"),
        (FLASK.replace('"7"', '"7", **flags'), HTTPS, "has no"),
        ("SECURE_SSL_REDIRECT = True\nif DEBUG:\n    CSRF_COOKIE_SECURE = False\n", {}, "HTTPS"),
    ],
)
def test_a_cookie_is_not_made_secure_without_evidence(code, files, why):
    assert why in secure.declined(code, files).reason
    assert secure.detected(code, files) == []


def test_a_cookie_that_only_the_server_reads_is_hidden_from_scripts():
    http_only.check(FLASK, FLASK.replace('"7"', '"7", httponly=True'))
    setting = "app.config.update(SESSION_COOKIE_HTTPONLY=False)\n"
    http_only.check(setting, setting.replace("False", "True"), {"templates/a.html": ""})


@pytest.mark.parametrize(
    ("code", "files", "why"),
    [
        (DJANGO, {}, "never reads"),
        (FLASK, {"static/a.js": "document.cookie.match(/cart=(.*)/)"}, "static/a.js"),
        (FLASK, {"shop/app.py": "from flask_cors import CORS"}, "elsewhere"),
        (FLASK.replace("cart", "XSRF-TOKEN"), {}, "header"),
        (FLASK.replace('("cart", "7")', '(name(), "7")'), {}, "may name"),
        ("SESSION_COOKIE_HTTPONLY = False\n", {}, "not in this repository"),
    ],
)
def test_a_cookie_that_a_script_may_read_is_left(code, files, why):
    assert why in http_only.declined(code, files).reason


SITE = {
    "manage.py": "",
    "shop/settings.py": "MIDDLEWARE = ['django.middleware.csrf.CsrfViewMiddleware']",
    PATH: "def pay(request): return render(request, 'shop/pay.html')",
}
csrf = Kit("shop/templates/shop/pay.html", Weakness.CSRF, SITE)
FORM = '<form method="post">\n  <input name="sum">\n</form>\n'


@pytest.mark.parametrize(
    "tag",
    [
        "<FORM METHOD=POST>",
        """<form action="{% url "pay" id %}?a={{ b|default:">" }}"\n      method='post'>""",
        '<form action="/pay" onsubmit="return a > b" method="post">',
    ],
)
def test_a_form_that_posts_to_the_site_gains_the_token(tag):
    body = indent('<input name="sum">\n', "\t")
    csrf.check(f"{tag}\n{body}</form>\n", f"{tag}\n\t{{% csrf_token %}}\n{body}</form>\n")


def test_the_change_says_that_an_exempt_view_ignores_the_token():
    assert "shop/api.py" in csrf.attempt(FORM, {"shop/api.py": "@csrf_exempt"}).summary


@pytest.mark.parametrize(
    ("code", "files", "why"),
    [
        *(
            (FORM.replace("<form", f'<form action="{action}"'), {}, "must not leave")
            for action in ("https://pay.example/", "//pay.example", "{{ url }}", "/{{ url }}")
        ),
        (FORM.replace("<form", "<form {{ attributes }}"), {}, "another site"),
        (FORM.replace("name=", "formaction="), {}, "elsewhere"),
        (FORM + "<script>form.action = bank</script>", {}, "elsewhere"),
        (FORM.replace("<input", "{% include 'a.html' %}<input"), {}, "already"),
        (FORM.replace("<input", "{% csrf_token %}<input"), {}, "has no"),
        (FORM.replace("post", "get"), {}, "has no"),
        (f"{{% verbatim %}}{FORM}{{% endverbatim %}}", {}, "has no"),
        (FORM, {"shop/settings.py": f"# {SITE['shop/settings.py']}"}, "CsrfViewMiddleware"),
        (FORM, {"shop/templates/requirements.txt": "flask"}, "CsrfViewMiddleware"),
        (FORM, {PATH: "mail(render_to_string('shop/pay.html'))"}, "with its request"),
        (FORM, {"shop/urls.py": "cache_page(60)(pay)"}, "caches"),
        (FORM, {"shop/orders.py": "Order(**request.POST.dict())"}, "every field"),
    ],
)
def test_a_form_is_left_where_the_token_could_leak_or_break_something(code, files, why):
    assert why in csrf.declined(code, files).reason
    assert csrf.detected(code, files) == []
