import pytest

from cypherfix_core.weaknesses import Weakness
from tests.codefix.recipes.kit import Kit

tls = Kit("app/client.js", Weakness.TLS_UNVERIFIED)
secure = Kit("app/server.js", Weakness.COOKIE_NOT_SECURE)
http_only = Kit("app/server.js", Weakness.COOKIE_NOT_HTTPONLY)
random = Kit("app/tokens.js", Weakness.WEAK_RANDOM)

AGENT = (
    "const https = require('https'), axios = require('axios');\n"
    "const agent = new https.Agent({ rejectUnauthorized: false });\n"
)
GET = "axios.get(`https://api.github.com/users/${name}`, { httpsAgent: agent });\n"
SESSION = "const session = require('express-session');\napp.use(session({ secret }));\n"
LOGIN = "app.post('/', (req, res) => res.cookie('sid', req.cookies.sid));\n"
ONLY_HTTPS = {"bin/www.js": "require('https').createServer(keys, app).listen(443);"}
REDIRECT = "app.use((req, res) => res.redirect('https://' + req.headers.host));\n"
PROXY = "app.set('trust proxy', 1);\n"
TOKEN = "exports.token = () => Math.random().toString(36);\n"
USE = "const { token } = require('./tokens');\nexports.f = (req, res) => { %s };"


def test_certificates_of_public_hosts_are_verified():
    tls.check(AGENT + GET, AGENT.replace("false", "true") + GET)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (AGENT + GET.replace("api.github.com", "10.0.0.1"), "public hosts"),
        (AGENT + GET.replace(".com/", ".com${port}/"), "public hosts"),
        (AGENT + GET + "axios.get(url, { httpsAgent: agent });", "public hosts"),
        (AGENT + GET + "module.exports = { agent };", "public hosts"),
        ("new Pool({ host: 'a.rds.amazonaws.com', ssl: { rejectUnauthorized: false } })", "public"),
        ("if (insecure) options.rejectUnauthorized = false;", "under a condition"),
        ("process.env['NODE_TLS_REJECT_UNAUTHORIZED'] = '0';", "whole process"),
        (AGENT + GET + "socket.getPeerCertificate();", "certificates itself"),
    ],
)
def test_verification_stays_off_where_a_private_certificate_may_be_in_use(code, reason):
    assert reason in tls.declined(code).reason


@pytest.mark.parametrize(
    ("code", "files", "flags"),
    [
        (SESSION, ONLY_HTTPS, "{ secret, cookie: { secure: true } }"),
        (SESSION + REDIRECT + PROXY, {}, "{ secret, cookie: { secure: 'auto' } }"),
        (SESSION.replace("express-", "cookie-"), ONLY_HTTPS, "{ secret, secure: true }"),
        (LOGIN + REDIRECT + PROXY, {}, "{ httpOnly: true, secure: res.req.secure }"),
    ],
)
def test_a_cookie_is_secure_where_the_site_uses_https(code, files, flags):
    assert flags in secure.fixed(code, files)


@pytest.mark.parametrize(
    ("code", "files", "reason"),
    [
        (SESSION + PROXY, {}, "uses HTTPS"),
        (SESSION + "app.listen(80);", ONLY_HTTPS, "uses HTTPS"),
        (SESSION + REDIRECT + "// " + PROXY, {}, "trust proxy"),
        (SESSION + REDIRECT + PROXY.replace("1", "false"), {}, "trust proxy"),
    ],
)
def test_a_cookie_that_could_be_lost_is_only_hinted_at(code, files, reason):
    declined = secure.declined(code, files)
    assert reason in declined.reason
    assert "secure: true" in declined.hint


def test_findings_on_one_cookie_make_the_same_edit():
    assert secure.fixed(LOGIN, ONLY_HTTPS) == http_only.fixed(LOGIN, ONLY_HTTPS)
    assert "sid, { httpOnly: true })" in http_only.fixed(LOGIN)


@pytest.mark.parametrize(
    ("code", "files", "reason"),
    [
        (LOGIN, {"views/a.ejs": "<script>send(document.cookie)</script>"}, "views/a.ejs"),
        (LOGIN.replace("req.cookies.sid", "1"), {}, "never reads"),
        (LOGIN.replace("sid", "csrf"), {}, "in a header"),
        (LOGIN.replace(".sid)", ".sid, { httpOnly: false })"), {}, "on purpose"),
        (SESSION, {}, "by default"),
    ],
)
def test_a_cookie_that_a_script_may_read_is_left_readable(code, files, reason):
    assert reason in http_only.declined(code, files).reason
    assert http_only.detected(code, files) == []


@pytest.mark.parametrize(
    "use",
    [
        "res.cookie('a', token())",
        "const made = `a${token()}`; req.session.a = made",
        "require('jsonwebtoken').sign({}, token())",
        "send(`https://a.example/reset?token=${token()}`)",
    ],
)
def test_a_value_that_becomes_a_secret_comes_from_crypto(use):
    random.check(
        f"'use strict';\n// A token.\n{TOKEN}",
        "'use strict';\nconst crypto = require('crypto');\n\n// A token.\nexports.token = () => "
        "(crypto.randomBytes(6).readUIntBE(0, 6) / 2 ** 48).toString(36);\n",
        {"app/use.js": USE % use},
    )


def test_a_page_uses_the_browsers_crypto():
    assert "crypto.getRandomValues" in random.fixed("document.cookie = 'a=' + Math.random();")


def test_code_for_both_node_and_a_page_is_declined():
    use = {"app/use.js": USE % "document.cookie = token()"}
    assert "both in Node and in a browser" in random.declined(TOKEN, use).reason


@pytest.mark.parametrize("use", ["const password = token()", "res.cookie('a', token() < 1)"])
def test_other_random_values_are_neither_reported_nor_changed(use):
    assert "is a secret" in random.declined(TOKEN, {"app/use.js": USE % use}).reason
    assert random.detected(TOKEN, {"app/use.js": USE % use}) == []


def test_entities_are_not_substituted_unless_the_repository_declares_some():
    kit = Kit("app/feed.js", Weakness.XXE)
    code = "const xml = require('libxmljs');\nxml.parseXmlString(text, { noent: true });\n"
    kit.check(code, code.replace("true", "false"))
    assert "a.xml" in kit.declined(code, {"app/a.xml": "<!DOCTYPE a [<!ENTITY b 'c'>]>"}).reason
