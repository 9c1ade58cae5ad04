// Where an advisory or a weakness is described. Only a well-formed name becomes an address.

const SOURCES: [RegExp, string][] = [
  [/^CVE-\d{4}-\d+$/, "https://nvd.nist.gov/vuln/detail/$&"],
  [/^CWE-(\d+)$/, "https://cwe.mitre.org/data/definitions/$1.html"],
  [/^CAPEC-(\d+)$/, "https://capec.mitre.org/data/definitions/$1.html"],
  [/^GHSA(-[a-z\d]{4}){3}$/, "https://github.com/advisories/$&"],
  [/^(PYSEC|GO|RUSTSEC|MAL)-\d{4}-\d+$/, "https://osv.dev/vulnerability/$&"],
];

/** Empty for a name of any other kind. */
export function addressOf(name: string) {
  const source = SOURCES.find(([pattern]) => pattern.test(name));
  return source ? name.replace(...source) : "";
}
