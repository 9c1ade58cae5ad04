"""Small reports of Snyk, CycloneDX, Dependency-Check, govulncheck, cargo-audit and Yarn 4."""

CVE, GHSA = "CVE-2030-1001", "GHSA-2222-3333-4444"
VECTOR = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:C/C:H/I:N/A:N"
URL = "pkg:maven/org.acme/parser@1.2.0"
CPE = "cpe:2.3:a:acme:parser:*:*:*:*:*:*:*:*"

FILES = {
    "pom.xml": "<project><dependencies>\n<dependency><groupId>org.acme</groupId>"
    "<artifactId>parser</artifactId><version>1.2.0</version></dependency>\n"
    "</dependencies></project>\n",
    "go.mod": "module acme.example/shop\n\ngo 1.22\n\nrequire acme.example/parser v1.2.0\n",
    "Cargo.lock": '[[package]]\nname = "parser"\nversion = "1.2.0"\n',
    "yarn.lock": '__metadata:\n  version: 8\n\n"parser@npm:^1.0.0":\n  version: 1.2.0\n'
    '  resolution: "parser@npm:1.2.0"\n',
}


def snyk_issue(name="org.acme:parser", **fields):
    return {
        "id": "SNYK-JAVA-ORGACME-1",
        "title": "é",
        "packageName": name,
        "version": "1.2.0",
        "severity": "high",
        "cvssScore": 8.6,
        "identifiers": {"CVE": [CVE], "CWE": ["CWE-20"]},
        "fixedIn": ["1.2.5"],
    } | fields


def snyk(*issues, manager="maven", file="pom.xml", **fields):
    return {
        "vulnerabilities": issues,
        "packageManager": manager,
        "displayTargetFile": file,
    } | fields


def bom_entry(ref="c1", **fields):
    return {
        "id": GHSA,
        "references": [{"id": CVE}],
        "description": "é",
        "ratings": [
            {"method": "CVSSv2", "score": 5, "severity": "medium"},
            {"method": "CVSSv31", "vector": VECTOR, "severity": "high"},
        ],
        "cwes": [20],
        "recommendation": "Upgrade org.acme:parser to version 1.2.5; Upgrade other to version 9.0",
        "affects": [{"ref": ref}],
    } | fields


def bom(*entries, url=URL, **fields):
    inner = {"bom-ref": "c1", "name": "parser", "version": "1.2.0", "purl": url}
    components = [{"name": "shop", "components": [inner]}]
    return {"bomFormat": "CycloneDX", "components": components, "vulnerabilities": entries} | fields


def checked(path="/ci/.m2/parser-1.2.0.jar", url=URL, **fields):
    ranges = [
        {"id": CPE, "vulnerabilityIdMatched": "true", "versionEndExcluding": "1.2.5"},
        {"id": CPE.replace("parser", "server"), "versionEndExcluding": "9.0"},
    ]
    entry = {
        "name": CVE,
        "severity": "HIGH",
        "description": "é",
        "cvssv2": {"score": 5},
        "cvssv3": {"baseScore": 8.6},
        "cwes": ["CWE-20"],
        "vulnerableSoftware": [{"software": one} for one in ranges],
    }
    return {"filePath": path, "packages": [{"id": url}], "vulnerabilities": [entry | fields]}


def dependency_check(*dependencies, **fields):
    return {"reportSchema": "1.1", "dependencies": dependencies} | fields


def go_finding(module="acme.example/parser", version="v1.2.0", osv="GO-2030-1", **frame):
    trace = [{"module": module, "version": version} | frame]
    return {"finding": {"osv": osv, "fixed_version": "v1.2.5", "trace": trace}}


def govulncheck(*messages, level="symbol"):
    return [{"config": {"protocol_version": "v1.0.0", "scan_level": level}}, *messages]


def yarn_line(number=1, **fields):
    advisory = {
        "ID": number,
        "Issue": "é",
        "URL": f"https://forge.example/advisories/{GHSA}",
        "Severity": "high",
        "Vulnerable Versions": ">=1.0.0 <1.2.5",
        "Tree Versions": ["1.2.0"],
    }
    return {"value": "parser", "children": advisory | fields}


DOCUMENTS = {
    "snyk": snyk(snyk_issue(), snyk_issue(id="snyk:lic:maven:a:GPL-3.0", type="license")),
    "cyclonedx": bom(bom_entry(), bom_entry(analysis={"state": "false_positive"})),
    "dependency_check": dependency_check(checked() | {"suppressedVulnerabilities": [{}]}),
    "govulncheck": govulncheck(
        {"osv": {"id": "GO-2030-1", "aliases": [CVE], "summary": "é"}},
        go_finding(package="acme.example/parser/text", function="Parse"),
        go_finding(),
    ),
    "cargo_audit": {
        "lockfile": {"dependency-count": 1},
        "settings": {"ignore": []},
        "vulnerabilities": {
            "list": [
                {
                    "advisory": {"id": "RUSTSEC-2030-1", "aliases": [CVE], "cvss": VECTOR},
                    "versions": {"patched": [">=1.2.5, <2.0.0"]},
                    "package": {"name": "parser", "version": "1.2.0"},
                }
            ]
        },
        "warnings": {"yanked": [{"kind": "yanked"}]},
    },
    "yarn_audit": [yarn_line(), yarn_line("parser (deprecation)")],
}
TEXTS = {
    "cyclonedx.xml": f"""<bom xmlns="http://cyclonedx.org/schema/bom/1.5"><components>
<component bom-ref="c1"><name>parser</name><purl>{URL}</purl></component></components>
<vulnerabilities><vulnerability><id>{CVE}</id><description>é</description><cwes><cwe>20</cwe></cwes>
<ratings><rating><score>8.6</score><method>CVSSv31</method></rating></ratings>
<affects><target><ref>c1</ref><versions><version><range>vers:maven/>=1.0|&lt;1.2.5</range>
<status>affected</status></version></versions></target></affects></vulnerability>
<vulnerability><id>{GHSA}</id><analysis><state>not_affected</state></analysis></vulnerability>
</vulnerabilities></bom>
""",
    "dependency_check.xml": f"""<analysis xmlns="https://forge.example/dependency-check.4.0.xsd">
<dependencies><dependency><filePath>/ci/.m2/parser-1.2.0.jar</filePath>
<identifiers><package confidence="HIGH"><id>{URL}</id></package></identifiers>
<vulnerabilities><vulnerability><name>{CVE}</name><description>é</description>
<cvssV3><baseScore>8.6</baseScore></cvssV3><vulnerableSoftware>
<software vulnerabilityIdMatched="true" versionEndExcluding="1.2.5">{CPE}</software>
<software>cpe:2.3:a:acme:server:3.0</software></vulnerableSoftware></vulnerability>
<suppressedVulnerability><name>CVE-2030-2</name></suppressedVulnerability></vulnerabilities>
</dependency></dependencies></analysis>
""",
}
