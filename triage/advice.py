"""What each known weakness lets an attacker do, and how it is fixed."""

from typing import NamedTuple

from cypherfix_core.records.remediations import Complexity
from cypherfix_core.weaknesses import Weakness
from triage.grouping.families import Family


class Advice(NamedTuple):
    name: str
    category: str
    complexity: Complexity
    risk: str
    fix: str


# Scanners report these as shell injection too.
WITHOUT_A_SHELL = Advice(
    "Process started with unchecked arguments",
    "rce",
    Complexity.MEDIUM,
    "The call names no shell. But whoever controls the program's name can run another, and "
    "whoever controls an argument can pass an option.",
    "Keep the program fixed, or choose it from a fixed list. Put `--` before arguments that come "
    "from outside. If none does, dismiss this.",
)

ADVICE: dict[str, Advice] = {
    Weakness.SQL_INJECTION: Advice(
        "SQL injection",
        "sqli",
        Complexity.LOW,
        "Whoever controls text that is built into a SQL statement can read or change the database.",
        "Keep the statement constant and pass the values as query parameters. Names of tables and "
        "columns cannot be parameters: choose them from a fixed list.",
    ),
    Weakness.SHELL_INJECTION: Advice(
        "Shell injection",
        "rce",
        Complexity.MEDIUM,
        "Whoever controls part of a command line that a shell reads can run commands of their own.",
        "Start the program without a shell and give its arguments as a list. Put `--` before "
        "arguments that come from outside, so that they cannot be read as options.",
    ),
    Weakness.UNSAFE_YAML: Advice(
        "Unsafe YAML loading",
        "rce",
        Complexity.LOW,
        "This loader builds arbitrary objects, so a crafted document can run code.",
        "Use the safe loader (`yaml.safe_load` in Python), and register any custom tag on it.",
    ),
    Weakness.EVAL: Advice(
        "Data evaluated as code",
        "rce",
        Complexity.MEDIUM,
        "Whoever controls the evaluated text runs code with the application's rights.",
        "Parse the text instead: as JSON, or with `ast.literal_eval` for Python literals. To "
        "choose behaviour by name, look the name up in a fixed table.",
    ),
    Weakness.TLS_UNVERIFIED: Advice(
        "TLS verification switched off",
        "misconfiguration",
        Complexity.LOW,
        "Anyone on the network path can pose as the server, and read or alter the traffic.",
        "Switch verification on. For a private authority, give the client its CA bundle.",
    ),
    Weakness.NO_TIMEOUT: Advice(
        "Request without a timeout",
        "availability",
        Complexity.LOW,
        "A server that never answers holds the caller for ever, until no worker is left.",
        "Give every request a timeout, and handle the error that it raises.",
    ),
    Weakness.DEBUG_MODE: Advice(
        "Debug mode switched on",
        "misconfiguration",
        Complexity.LOW,
        "Debug pages show source and settings, and an interactive debugger runs visitors' code.",
        "Leave debug mode off in the code. Developers can switch it on in their own environment.",
    ),
    Weakness.AUTOESCAPE_OFF: Advice(
        "Template escaping switched off",
        "xss",
        Complexity.LOW,
        "Values reach the page as markup, so text from a user can run script in others' browsers.",
        "Switch autoescaping on for HTML templates, and mark only trusted markup as safe.",
    ),
    Weakness.INSECURE_TEMP_FILE: Advice(
        "Insecure temporary file",
        "vulnerability",
        Complexity.LOW,
        "Another local user can take the name first, then read the file or redirect the write.",
        "Create and open the file in one step (`tempfile.NamedTemporaryFile` or `mkstemp`).",
    ),
    Weakness.WEAK_RANDOM: Advice(
        "Predictable random numbers",
        "cryptography",
        Complexity.LOW,
        "This generator's output can be predicted, so tokens made from it can be guessed.",
        "Draw anything secret from the system's generator (`secrets` or `random.SystemRandom`). "
        "If the value guards nothing, dismiss this.",
    ),
    Weakness.UNSAFE_DESERIALIZATION: Advice(
        "Unsafe deserialization",
        "rce",
        Complexity.HIGH,
        "Loading this format builds arbitrary objects, so whoever supplies the bytes can run code.",
        "Move to a format that holds only data, such as JSON, and migrate what is stored. Until "
        "then, load only bytes whose signature you have checked.",
    ),
    Weakness.HARDCODED_SECRET: Advice(
        "Hard-coded secret",
        "secret",
        Complexity.MEDIUM,
        "Everyone who can read the code or its history has this credential.",
        "Revoke it, and read its replacement from the environment or a secret store.",
    ),
    Weakness.WEAK_HASH: Advice(
        "Weak hash function",
        "cryptography",
        Complexity.MEDIUM,
        "Collisions can be made for this hash, and passwords hashed with it are quickly guessed.",
        "Use SHA-256 for integrity, and Argon2 or scrypt for passwords; stored hashes need a "
        "migration. If the hash guards nothing, say so (`usedforsecurity=False` in Python).",
    ),
    Weakness.XSS: Advice(
        "Cross-site scripting",
        "xss",
        Complexity.MEDIUM,
        "Text from a user reaches a page as markup, and can run script in others' sessions.",
        "Render the value through a template that escapes it for its context. Where users may "
        "write HTML, pass it through an allow-list sanitiser.",
    ),
    Weakness.XXE: Advice(
        "Unsafe XML parsing",
        "xxe",
        Complexity.LOW,
        "Entities in a crafted document can read local files, reach other hosts or exhaust memory.",
        "Switch off DTDs and external entities in the parser (`defusedxml` in Python).",
    ),
    Weakness.PATH_TRAVERSAL: Advice(
        "Path traversal",
        "exposure",
        Complexity.MEDIUM,
        "A name with `..` or an absolute path reaches files outside the intended folder.",
        "Resolve the whole path, links included, and refuse it unless it lies inside that folder.",
    ),
    Weakness.SSRF: Advice(
        "Server-side request forgery",
        "ssrf",
        Complexity.HIGH,
        "Whoever chooses the URL can make the server reach internal services on their behalf.",
        "Allow only known schemes and hosts, refuse internal addresses after resolving the name, "
        "and check each redirect in the same way.",
    ),
    Weakness.OPEN_REDIRECT: Advice(
        "Open redirect",
        "vulnerability",
        Complexity.LOW,
        "A link to this site can send its visitors on to a site of the attacker's choosing.",
        "Redirect only to paths of this site, or to hosts from a fixed list.",
    ),
    Weakness.COOKIE_NOT_SECURE: Advice(
        "Cookie without the Secure flag",
        "misconfiguration",
        Complexity.LOW,
        "The browser also sends this cookie over plain HTTP, where the network can read it.",
        "Set the Secure flag wherever the site is served over HTTPS.",
    ),
    Weakness.COOKIE_NOT_HTTPONLY: Advice(
        "Cookie without the HttpOnly flag",
        "misconfiguration",
        Complexity.LOW,
        "Any script that runs in the page can read this cookie and send it elsewhere.",
        "Set the HttpOnly flag, unless the site's own scripts must read the cookie.",
    ),
    Weakness.CSRF: Advice(
        "Cross-site request forgery",
        "vulnerability",
        Complexity.LOW,
        "Another site can make a signed-in user's browser send this request in their name.",
        "Keep the framework's CSRF protection on, and put its token in each form that posts.",
    ),
    Weakness.WEAK_TLS_VERSION: Advice(
        "Old TLS versions allowed",
        "cryptography",
        Complexity.LOW,
        "A connection can be made with a version of TLS that has known breaks.",
        "Make TLS 1.2 the lowest version.",
    ),
    Weakness.NO_SERVER_TIMEOUT: Advice(
        "Server without timeouts",
        "availability",
        Complexity.LOW,
        "Clients that send their requests slowly can hold every connection open.",
        "Limit the time that a client may take to send a request's headers.",
    ),
    Weakness.WORKFLOW_INJECTION: Advice(
        "Injection into a workflow's script",
        "rce",
        Complexity.LOW,
        "An expression is pasted into the script, so whoever sets its value can run commands.",
        "Pass the value in `env:`, and use the variable in quotes.",
    ),
    Weakness.UNPINNED_ACTION: Advice(
        "Action not pinned to a commit",
        "misconfiguration",
        Complexity.LOW,
        "Whoever can move the tag can run their code with the workflow's secrets.",
        "Name the action by its full commit hash, with the version in a comment.",
    ),
    Weakness.PERSISTED_CREDENTIALS: Advice(
        "Checkout keeps its token",
        "exposure",
        Complexity.LOW,
        "The token stays on the runner's disk, where later steps and artifacts can pick it up.",
        "Set `persist-credentials: false`, unless a later step needs git to sign in.",
    ),
    Weakness.EXCESSIVE_PERMISSIONS: Advice(
        "Workflow with broad permissions",
        "misconfiguration",
        Complexity.LOW,
        "A step that is taken over can use the token for more than the job needs.",
        "Give each job only the `permissions` that its steps use.",
    ),
    Weakness.ROOT_USER: Advice(
        "Container runs as root",
        "misconfiguration",
        Complexity.LOW,
        "Whoever takes over the process owns the container, and is a step nearer to the host.",
        "Run as another user, who owns only the folders that the program writes.",
    ),
    Weakness.NO_SECCOMP: Advice(
        "Container without a seccomp profile",
        "misconfiguration",
        Complexity.LOW,
        "A process can make every system call, including those that break out of containers.",
        "Set `seccompProfile` to the type `RuntimeDefault`.",
    ),
    Weakness.PRIVILEGE_ESCALATION: Advice(
        "Container can gain privileges",
        "misconfiguration",
        Complexity.LOW,
        "A process can become root through a setuid program in the image.",
        "Set `no-new-privileges` in Compose, or `allowPrivilegeEscalation: false` in Kubernetes.",
    ),
    Family.COOKIE: Advice(
        "Unsafe cookie settings",
        "misconfiguration",
        Complexity.LOW,
        "The cookie can be read or sent in more places than it has to be.",
        "Set Secure where the site is served over HTTPS, and HttpOnly unless its scripts must read "
        "the cookie. Keep its domain, path and lifetime as narrow as the site allows.",
    ),
    Family.CONTAINER: Advice(
        "Container not locked down",
        "misconfiguration",
        Complexity.MEDIUM,
        "Whoever takes over the process has more rights than the program needs.",
        "Add the missing settings, in Kubernetes to the `securityContext`. First check that the "
        "image runs as another user than root, and mount a volume wherever it writes.",
    ),
    Family.RESOURCES: Advice(
        "Container without resource limits",
        "availability",
        Complexity.LOW,
        "One container can use up its node's processors or memory, and starve the others.",
        "Set `resources.requests` and `resources.limits` from what the program really uses.",
    ),
    Family.ROLE: Advice(
        "Role with wildcard rights",
        "misconfiguration",
        Complexity.MEDIUM,
        "Whoever holds the role can do more in the cluster than its work needs.",
        "Name the verbs and resources that it uses, in place of `*`.",
    ),
    Family.SUDO: Advice(
        "Image built with sudo",
        "misconfiguration",
        Complexity.LOW,
        "If `sudo` works in the image, whoever takes over its process can become root.",
        "Run those steps after `USER root`, switch back, and leave `sudo` out of the image.",
    ),
}
