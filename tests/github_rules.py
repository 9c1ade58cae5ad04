"""The GitHub stand-in's rulesets, branch protection and signing keys."""

import re
from fnmatch import fnmatch


def answer(api, path):
    hub = api.hub
    if api.method != "GET":
        return None
    if found := re.fullmatch("/rules/branches/(.+)", path):
        rules = [
            {"type": kind, "ruleset_id": number}
            for number, (glob, kind, _) in enumerate(hub.rulesets)
            if fnmatch(found[1], glob)
        ]
        return 200, api.page(rules)
    if found := re.fullmatch(r"/rulesets/(\d+)", path):
        return 200, {"current_user_can_bypass": hub.rulesets[int(found[1])][2]}
    if found := re.fullmatch("/branches/(.+)/protection/required_signatures", path):
        is_protected = found[1] in hub.signed_branches
        return (
            (200, {"enabled": True}) if is_protected else (404, {"message": "Branch not protected"})
        )
    if path == "/user":
        return 200, {"id": 9, "login": "example", "email": "owner@example.com"}
    if path == "/users/example/ssh_signing_keys":
        return 200, api.page([{"key": key} for key in hub.signing_keys])
    return None
