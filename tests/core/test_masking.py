import base64
import hashlib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cypherfix_core.masking import MASK, can_be_credential, find_secrets, mask, secrets_by_context


def noise(length, seed="a"):
    digest = hashlib.shake_256(seed.encode()).digest(length * 2)
    return "".join(filter(str.isalnum, base64.b64encode(digest).decode()))[:length]


TOKENS = [
    "AKIA" + noise(16).upper(),
    "ASIA" + noise(16).upper(),
    *(f"gh{kind}_" + noise(36) for kind in "pousr"),
    "github_pat_" + noise(22) + "_" + noise(59),
    "glpat-" + noise(20),
    "xoxb-" + "1234567890-" + noise(24),
    "xapp-" + "1-" + noise(24),
    "sk_live_" + noise(24),
    "rk_test_" + noise(24),
    "whsec_" + noise(32),
    "AIza" + noise(35),
    "GOCSPX-" + noise(28),
    "ya29." + noise(60),
    "sk-" + noise(48),
    "sk-proj-" + noise(60),
    "sk-ant-" + "api03-" + noise(80),
    "npm_" + noise(36),
    "hf_" + noise(34),
    "pypi-" + "AgE" + noise(60),
    "SG." + noise(22) + "." + noise(43),
    "eyJ" + noise(20) + ".eyJ" + noise(30) + "." + noise(43),
]
BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
BODY = [noise(64, "one"), noise(30, "two") + "+/" + noise(32), noise(10, "three") + "=="]

PLACES = [
    'password = "§"',
    "db_password: str = '§'",
    "app.config['SECRET_KEY'] = b'§'",
    'connect(host="db", passwd="§", port=1)',
    'token = get_token(password="§")',
    'if password == "§":',
    '{"user": "a", "apiKey": "§"}',
    '"{\\"password\\": \\"§\\"}"',
    "'client_secret' => '§',",
    'PASSWORD = """§"""',
    "DB_PASSWORD=§",
    "+export API_TOKEN=§\r\n",
    "PGPASSWORD=§ psql -h db",
    "db:\n  password: § # prod\n  port: 1",
    "-      - POSTGRES_PASSWORD=§",
    "[db]\npassword = §\n",
    "spring.datasource.password=§",
    "postgres://app:§@db.internal/app",
    "redis://:§@cache:6379",
    "GET /login?user=a&password=§&next=/ HTTP/1.1",
    "Server=db;Password=§;Encrypt=true",
    "Authorization: Bearer §",
    "authorization: Basic §",
    'headers = {"Authorization": "Token §"}',
    "Cookie: theme=dark; session=§",
    "Set-Cookie: sid=§; Path=/accounts; SameSite=Strict",
    "curl -u admin:§ http://localhost/",
    "curl -H 'X-Api-Key: §' http://localhost/",
    "curl -b 'sid=§' http://localhost/",
    "curl -d 'password=§' http://localhost/",
    "mysql --password=§ app",
    "login --password § --verbose",
]
SPELLINGS = Path(__file__).with_name("spellings.txt").read_text("utf-8").splitlines()
PLACES += [line.replace("¶", "\n") for line in SPELLINGS]

ORDINARY = """\
password = request.form["password"]
token = get_token()
cursor.execute("SELECT * FROM users WHERE password = ?", (password,))
cursor.execute("SELECT * FROM users WHERE name = '%s' AND password = '%s'" % (name, password))
cursor.execute("UPDATE users SET password=%s WHERE id=%s", (password, id))
cursor.execute("UPDATE users SET password = :password WHERE token=:token", values)
cursor.execute("UPDATE users SET password = %(password)s", values)
query = f"SELECT * FROM users WHERE password = '{password}'"
query = "SELECT * FROM users WHERE password = '{}'".format(password)
query = "SELECT * FROM users WHERE password = '" + password + "' AND name = '" + name + "'"
query = "password="+password+"&user="+user
url = f"https://{user}:{password}@{host}/"
url = "postgres://%s:%s@%s/db" % parts
url = "http://localhost:8080/users/@me"
password = getpass("Password: ") or input("again")
print("password:", password, "for", user)
password = ""
password = None
password = password1
password = pw2
self.password = password
token = args.token
    password=password,
    password=new_password
    password=hashed
    token=token)
    password: str
    password: SecretStr
    token: str | None = None
    secret: Optional[str]
def login(user, password=None, token=DEFAULT_TOKEN):
if token == "identifier":
SECRET_KEY = os.environ["SECRET_KEY"]
SECRET_KEY = os.getenv("SECRET_KEY", "")
SECRET_KEY=settings.SECRET_KEY
API_KEY = "YOUR_API_KEY"
API_TOKEN=${API_TOKEN}
DB_PASSWORD=$DB_PASSWORD
password: ${{ secrets.DB_PASSWORD }}
password: "{{ vault_password }}"
id-token: write
PASSWORD_FIELD = "user_pass1"
errors = {"password": "This field is required."}
headers = {"Authorization": f"Bearer {token}"}
headers = {"Authorization": "Bearer " + token}
headers = {"Authorization": auth_header}
headers["Authorization"] = oauth2_header
headers["Authorization"] = base64.b64encode(pair)
response.headers["Set-Cookie"] = f"sid={sid}"
names = ["ASAuthorization", "ASAuthorizationAppleIDButton"]
# Uses bearer authentication.
curl -u "$USER:$PASSWORD" http://localhost/
bypass = "cache-layer-2"
max_tokens = 100000
token = secrets.token_hex(16)
commit = "3f786850e387550fdab836ed7e6dc881de23001b"
CACHE_KEY = "user-list-v2"
sort_key = "address_2"
<PasswordInput>Required</PasswordInput>
password = request.form.get("password", "")
fields = ("password", "email")
requests.get(url, auth=(user, password))
ENV DB_PASSWORD $DB_PASSWORD
DriverManager.getConnection(url, System.getenv("PGUSER"), System.getenv("PGPASSWORD"));
jwt.encode(claims, os.environ.get("JWTKEY"))
define('DB_PASSWORD', getenv('DB_PASSWORD'));
resource adminSecret 'Microsoft.KeyVault/vaults/secrets@2022-07-01' = {
class_name = "task-list-item-with-a-rather-long-name-indeed"
""".splitlines()


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:7])
def test_token_is_known_by_its_shape(token):
    assert mask(f"remote said: {token}, twice") == f"remote said: {MASK}, twice"
    assert find_secrets(f"x = '{token}'") == [token]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("value", ["hunter22", noise(40)], ids=["short", "long"])
def test_value_is_known_by_its_place(place, value):
    assert mask(place.replace("§", value)) == place.replace("§", MASK)
    assert find_secrets(place.replace("§", value)) == [value]


@pytest.mark.parametrize("line", ORDINARY)
@pytest.mark.parametrize("prefix", ["", "+", "-    "])
def test_ordinary_code_is_left_alone(line, prefix):
    assert mask(prefix + line) == prefix + line


@pytest.mark.parametrize("before", ["\x1b[1m", "\x1b[0;31m", "one\\n", "key%3D"])
def test_token_is_seen_after_an_escape_or_a_colour_code(before):
    assert [find_secrets(before + token) for token in TOKENS] == [[token] for token in TOKENS]


def test_value_that_only_another_line_marks_is_listed_under_its_own_line():
    text = "- name: DB_PASSWORD\n  value: hunter22\n- name: PORT\n  value: 5432\npassword: s3cr3t\n"
    assert secrets_by_context(text) == {"value: hunter22": ["hunter22"]}


def test_url_password_may_hold_an_at_sign():
    assert mask("amqp://app:p@ss:1@broker/") == f"amqp://app:{MASK}@broker/"


@pytest.mark.parametrize("form", ["{}\n", "{}\r\n", "+{}\n", "-{}\n", " {}\n", '+    "{}\\n"\n'])
@pytest.mark.parametrize("shown", [slice(None), slice(0, 3), slice(2, None)])
def test_private_key_is_hidden_line_by_line_from_either_end(form, shown):
    def written(body):
        return "".join(map(form.format, ["x = 1", *[BEGIN, *body, END][shown], "y = 2"]))

    assert mask(written(BODY)) == written([MASK] * 3)


def test_private_key_on_one_line_is_hidden():
    masked = mask('{"pem": "' + "\\n".join([BEGIN, *BODY, END]) + '"}')
    assert masked == '{"pem": "' + "\\n".join([BEGIN, MASK, MASK, MASK, END]) + '"}'


def test_code_that_names_a_key_marker_is_left_alone():
    code = f'if text.startswith("{BEGIN}"):\n    return\nraise ValueError(text)\n'
    assert mask(code) == code


def test_known_values_are_hidden_wherever_they_are():
    known = ["open sesame", "first-line\nsecond-line", ""]
    assert mask("xopen sesamey\nsecond-line\n", known) == f"x{MASK}y\n{MASK}\n"


def test_short_known_value_is_hidden_only_as_a_word():
    assert mask("root, chroot, root_1", ["root"]) == f"{MASK}, chroot, {MASK}_1"


def test_overlapping_known_values_leave_no_remainder():
    assert mask("abcdefghijkl", ["abcdefgh", "efghijkl"]) == MASK


@pytest.mark.parametrize(
    "value", ["", " ", "10.0.0.7", "::1", "<password>", "changeme", "xxxx", "your-key-here", "None"]
)
def test_blank_placeholder_or_address_is_no_credential(value):
    assert not can_be_credential(value)


@pytest.mark.parametrize("value", ["admin", "hunter22", "p@$$w0rd", "123456", "a%sdf9Kq", *TOKENS])
def test_anything_else_can_be_a_credential(value):
    assert can_be_credential(value)


FRAGMENTS = [*TOKENS[::4], *BODY, BEGIN, END, MASK, "hunter22", "MASKED", *"\n\r\"'\\ =:@;"]
FRAGMENTS += [part for place in PLACES for part in place.split("§")]


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=12).map("".join),
    st.lists(st.sampled_from(["hunter22", "MASKED", "db", "a\nb"]), max_size=2),
)
def test_masking_keeps_the_lines_and_is_idempotent(text, known):
    masked = mask(text, known)
    assert masked.count("\n") == text.count("\n")
    assert mask(masked, known) == masked
    assert find_secrets(masked) == []
