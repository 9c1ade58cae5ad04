import { expect, test } from "vitest";
import { forBrowser } from "./advice";

test.each([
  ["body.neo4jUri: not an address", "Neo4j address: not an address"],
  ["body.openaiCompatBaseUrl: not an address", "Base URL: not an address"],
  ["body.prLabels.2: has a line break", "Labels: has a line break"],
  ["body.testCommand: too long", "Test command: too long"],
  ["body: not valid JSON", "not valid JSON"],
])("a refusal names the field by its label: %s", (said, shown) => {
  expect(forBrowser(said)).toBe(shown);
});

test.each([
  ["claude-x: this model needs ANTHROPIC_API_KEY", "API key, under Settings › Model"],
  ["openai_compat/x: this model needs OPENAI_COMPAT_BASE_URL", "base URL"],
  ["gpt-5: access was denied (401); check OPENAI_API_KEY", "(401); check its API key"],
  ["a/b: cannot ask GitHub without a credential; set GITHUB_TOKEN", "Settings › GitHub"],
  ["--neo4j needs NEO4J_URI and NEO4J_PASSWORD (and NEO4J_USER, if not neo4j)", "a password"],
  ["no answer over Bolt; check NEO4J_URI and that the server is running", "Neo4j address and"],
  ["nothing to triage: name a report, --repo REPO, --github OWNER or --neo4j", "add a report"],
  ["no report was found; check the patterns in `cypherfix repo list`", "Repositories"],
  ["found no suite for the changed files; name one with --test-command", "“Test command”"],
  ["a/b: has no branch x; name one with `cypherfix repo add REPO --branch`", "“Base branch”"],
  ["($0.09 spent); raise --session-budget-usd to $0.42 or more", "for each fix to $0.42"],
  ["KEV: none held; run `cypherfix threats update`", "press Update"],
])("advice names a part of the page, and no flag, variable or command: %s", (said, part) => {
  expect(forBrowser(said)).toContain(part);
  expect(forBrowser(said)).not.toMatch(/--\w|[A-Z]_[A-Z]|`cypherfix/);
});

test.each([
  "set GITHUB_TOKEN permissions to read",
  "the key is now read from OPENAI_API_KEY",
  "needs a person: check OPENAI_API_KEY in the deployment",
])("what is said of a repository's own variables stays: %s", (said) => {
  expect(forBrowser(said)).toBe(said);
});
