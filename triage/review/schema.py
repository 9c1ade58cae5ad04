"""All of a graph that a model may see. What is not named here is never copied."""

_PROPERTIES = {
    "Domain": "name",
    "Subdomain": "name status",
    "IP": "address is_cdn cdn_name",
    "Port": "number protocol ip_address state product version",
    "Service": "name port_number ip_address product version",
    "BaseURL": "url",
    "Endpoint": "path method baseurl status_code is_live",
    "Parameter": "name endpoint_path baseurl is_injectable",
    "Technology": "name version categories cpe",
    "Certificate": "subject_cn issuer not_after san is_valid",
    "Vulnerability": "id name title source severity description category type template_id"
    " cvss_score cve_ids cves cve_id cwe_ids cisa_kev qod matched_at target_ip target_port"
    " is_dast_finding remediated evidence solution",
    "ExploitGvm": "id name cvss_score cve_ids cisa_kev target_ip target_port description evidence",
    "CVE": "id cvss severity description kev epss_score",
    "MitreData": "cwe_id cwe_name",
    "Capec": "capec_id name severity likelihood",
    "GithubRepository": "name",
    "GithubPath": "path repository",
    "GithubSecret": "secret_type repository path matches",
    "GithubSensitiveFile": "secret_type repository path",
    "Secret": "secret_type severity source_url",
    "TrufflehogFinding": "detector_name verified repository file line",
    "AttackChain": "chain_id title objective status final_outcome",
    "ChainStep": "chain_id iteration phase tool_name success",
    "ChainFinding": "chain_id finding_type severity title description evidence confidence"
    " target_ip target_port cve_ids",
    "ChainFailure": "chain_id failure_type",
}
_PATHS = (
    ("Domain", "HAS_SUBDOMAIN", "Subdomain"),
    ("Subdomain", "RESOLVES_TO|WAF_BYPASS_VIA", "IP"),
    ("IP", "HAS_PORT", "Port"),
    ("Port", "RUNS_SERVICE", "Service"),
    ("Service|Subdomain|Domain", "SERVES_URL|HAS_BASE_URL|HAS_BASEURL", "BaseURL"),
    ("BaseURL", "HAS_ENDPOINT", "Endpoint"),
    ("Endpoint", "HAS_PARAMETER", "Parameter"),
    ("any asset", "USES_TECHNOLOGY|HAS_TECHNOLOGY", "Technology"),
    ("any asset", "HAS_CERTIFICATE", "Certificate"),
    ("any asset", "HAS_VULNERABILITY", "Vulnerability"),
    ("Vulnerability", "FOUND_AT|AFFECTS_PARAMETER|AFFECTS|FOUND_ON", "any asset"),
    ("Vulnerability", "HAS_CVE|INCLUDES_CVE", "CVE"),
    ("Technology", "HAS_KNOWN_CVE", "CVE"),
    ("ExploitGvm", "EXPLOITED_CVE", "CVE"),
    ("CVE", "HAS_CWE", "MitreData"),
    ("MitreData", "HAS_CAPEC", "Capec"),
    ("GithubRepository", "HAS_PATH", "GithubPath"),
    ("GithubPath", "CONTAINS_SECRET|CONTAINS_SENSITIVE_FILE", "GithubSecret|GithubSensitiveFile"),
    ("AttackChain", "CHAIN_TARGETS", "any asset|CVE"),
    ("AttackChain|ChainStep", "HAS_STEP|NEXT_STEP", "ChainStep"),
    ("ChainStep", "PRODUCED|FAILED_WITH", "ChainFinding|ChainFailure"),
    ("ChainFinding", "FOUND_ON|FINDING_AFFECTS_ENDPOINT|FINDING_AFFECTS_PORT", "any asset"),
    ("ChainFinding", "FINDING_RELATES_CVE|CONFIRMS", "CVE|Vulnerability"),
)

PROPERTIES = {label: tuple(names.split()) for label, names in _PROPERTIES.items()}
RELATIONSHIPS = frozenset(name for _, names, _ in _PATHS for name in names.split("|"))

DESCRIPTION = "\n".join(
    [
        *(f"{label}: {names}" for label, names in _PROPERTIES.items()),
        *(f"({start})-[:{names}]->({end})" for start, names, end in _PATHS),
    ]
)
