"""The kinds of credential that we know by a scanner's rule, and how each is replaced."""

import re
from functools import lru_cache
from typing import NamedTuple


class Credential(NamedTuple):
    name: str
    words: str  # found in the names of the rules that detect it
    rotate: str
    audit: str


# The first that fits wins.
_CREDENTIALS = (
    Credential(
        "AWS access key",
        r"aws(?! (?:account|appsync|cognito))|awssessionkey",
        "In IAM, create a second access key for its user, move its users to that, then deactivate "
        "and delete this one. A role needs no key at all.",
        "Search CloudTrail for its access key id, and look for users, keys and roles that it made.",
    ),
    Credential(
        "GitHub credential",
        r"github",
        "Delete it in GitHub's developer settings (for an app, on the app's page), and issue one "
        "with an end date and no more permissions than it needs.",
        "Read the security and audit logs, and look for new deploy keys, webhooks and workflows.",
    ),
    Credential(
        "GitLab token",
        r"gitlab",
        "Revoke it among the access tokens of its user, project or group, and issue one with an "
        "end date and fewer scopes.",
        "Read the audit events, and the date on which the token was last used.",
    ),
    Credential(
        "Google Cloud credential",
        r"gcp|google",
        "Create a new key for the service account, or a new restricted API key, then delete this "
        "one in the Google Cloud console.",
        "Search Cloud Audit Logs for the account, and check the project's usage and bill.",
    ),
    Credential(
        "Azure credential",
        r"azure",
        "Add a new client secret to the app registration and delete this one; for a storage "
        "account, move to the other access key and regenerate this one.",
        "Read the sign-in logs and the resource's activity log.",
    ),
    Credential(
        "Slack credential",
        r"slack",
        "In the Slack app's settings, revoke the token or remove the webhook, and make a new one.",
        "Read the workspace's access logs, and what the app has posted.",
    ),
    Credential(
        "Stripe key",
        r"stripe",
        "Rotate it on the API keys page of Stripe's dashboard, and let the old one expire at once.",
        "Read the key's request logs for refunds, payouts and reads of customers.",
    ),
    Credential(
        "Package registry token",
        r"npm|npmtoken|pypi|rubygems|nuget|docker ?hub",
        "Delete it in the registry's account settings. Publish from CI by trusted publishing, or "
        "with a token for one package.",
        "Check each package that it could publish for releases and owners that are not yours.",
    ),
    Credential(
        "Model provider key",
        r"open ?ai|anthropic|hugging ?face",
        "Delete it in the provider's console, and create one with a limit on spending.",
        "Check the account's usage for calls that were not yours.",
    ),
    Credential(
        "Mail or messaging key",
        r"send ?grid|mailgun|mailchimp|twilio",
        "Create a new key in the provider's console, then delete this one.",
        "Check the account's activity for messages that were not yours.",
    ),
    Credential(
        "Private key",
        r"private ?key|pkcs12",
        "Make a new key pair. Revoke each certificate of the old one, and remove its public key "
        "from every `authorized_keys` file and service that trusts it.",
        "Look for logins and signatures that carry the old key's fingerprint.",
    ),
    Credential(
        "Database password",
        r"postgres(?:ql)?|mysql|mongo ?(?:db)?|redis|jdbc|sql ?server|database",
        "Change the database user's password and end that user's open sessions.",
        "Read the database's log of connections for addresses that are not yours.",
    ),
    Credential(
        "JSON Web Token secret",
        r"jwt",
        "Replace the key that signs these tokens: a token holds until it expires or that key goes.",
        "Look in the application's log for requests with tokens that it did not issue.",
    ),
)


@lru_cache(1024)
def credential_of(rule: str) -> Credential | None:
    """By the last part of a rule's name, as in `aws-access-token` or `GitHubOauth2`."""
    name = re.sub(r"[-_]", " ", rule.rpartition(".")[2])
    spellings = f"{name}, {re.sub(r'(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])', ' ', name)}"
    words = re.sub(r"\bgit (hub|lab)", r"git\1", spellings.lower())
    return next((one for one in _CREDENTIALS if re.search(rf"\b(?:{one.words})\b", words)), None)
