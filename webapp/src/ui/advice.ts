// The server words its advice for the terminal. This names the page's own field or button instead.

import { capitalised } from "./words";

const ON_REPOSITORY = "under Settings › Repositories";
const MODEL_KEY =
  "(?:(?:OPENAI|OPENAI_COMPAT|ANTHROPIC|OPENROUTER)_API_KEY|AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_BEARER_TOKEN_BEDROCK)";
const MODEL_URL =
  "(?:(?:OPENAI|OPENAI_COMPAT|ANTHROPIC|OPENROUTER)_BASE_URL|AWS_ENDPOINT_URL_BEDROCK_RUNTIME)";

// Whole phrases, as a fix's reason may speak of a repository's own GITHUB_TOKEN or API key.
const PHRASES: [string, string][] = [
  [`(this model needs|denied.*; check) ${MODEL_KEY}`, "$1 its API key, under Settings › Model"],
  [
    `(this model needs|check its name and|check the network and|check the path in) ${MODEL_URL}`,
    "$1 its base URL, under Settings › Model",
  ],
  [`(give the final one as) ${MODEL_URL}`, "$1 its base URL, under Settings › Model"],
  [`^${MODEL_KEY}:`, "The model's API key:"],
  [`^${MODEL_URL}:`, "The model's base URL:"],
  ["^AWS_REGION:", "Region:"],
  ["set CYPHERFIX_MODEL_PRICE .*, or (give a budget in tokens only)", "$1"],
  ["raise --budget-usd", "raise the budget"],
  ["raise --budget-tokens", "raise the budget in tokens"],
  ["raise --session-budget-usd", "raise the budget for each fix"],
  ["refused TAVILY_API_KEY", "refused the Tavily key"],

  ["set GITHUB_TOKEN(?=$| to get a pull request)", "add a token under Settings › GitHub"],
  ["a valid GITHUB_TOKEN or git credential", "a valid token under Settings › GitHub"],
  ["check GITHUB_API_URL", "check the API address under Settings › GitHub"],
  [
    "check GITHUB_APP_ID, GITHUB_APP_PRIVATE_KEY and this machine's clock",
    "check the App ID, its private key and the server's clock",
  ],
  ["^GITHUB_APP_PRIVATE_KEY:", "App's private key:"],
  ["set GITHUB_APP_ID too", "enter the App ID too"],

  ["--neo4j needs NEO4J_URI .*", "Neo4j needs an address and a password, under Settings › Neo4j"],
  ["check NEO4J_USER and NEO4J_PASSWORD", "check the user and the password"],
  ["(check|set) NEO4J_URI", "$1 the Neo4j address"],
  [" \\(--user, --project\\)", "; check the owner under Settings › Neo4j"],
  ["choose with --project and --user", "set the owner under Settings › Neo4j"],
  ["read the graph with --neo4j", "read the graph from Neo4j"],

  ["--org takes an owner alone; narrow it with --match", "give an owner alone"],
  ["--match and --exclude", "“Only names like” and “No names like”"],
  ["write it out in --report", "write it out in “Reports”"],
  ["name a report, --repo REPO, --github OWNER or --neo4j", "add a report or a repository"],
  ["name one with --repo\\b", "choose one beside the report"],
  ["to scan a repository, use --repo", "to scan a repository, choose “Built-in scan”"],
  ["(see|in) `cypherfix repo list`", "$1 Settings › Repositories"],
  ["(with|use) --test-command", `$1 “Test command” ${ON_REPOSITORY}`],
  ["with --semgrep-rules", `with “Semgrep rules” ${ON_REPOSITORY}`],
  ["`cypherfix repo add REPO --branch`", `“Base branch” ${ON_REPOSITORY}`],
  ["`cypherfix repo add REPO --venv PATH`", `“Python environment” ${ON_REPOSITORY}`],
  ["`cypherfix repo add REPO --service HOST:PORT`", `“Services” ${ON_REPOSITORY}`],
  ["with `cypherfix repo add REPO --\\w+ ''`", ON_REPOSITORY],
  ["(?:pass|use another engine or) `--sandbox (\\w+)`", "choose the sandbox “$1”"],

  ["run `cypherfix threats update`", "press Update under Threat data"],
  ["run `cypherfix review` again", "read it again"],
  ["`cypherfix dismiss \\w+ --undo` allows", "reopening it allows"],
  ["`cypherfix sync` publishes", "the server publishes"],
  ["; see `cypherfix (?:campaign )?list`", ""],
];
const REWORDINGS = PHRASES.map(([phrase, words]) => [new RegExp(phrase, "g"), words] as const);

/** The labels of the fields whose names in a request do not spell them. */
const LABELS: Record<string, string> = {
  projectId: "Project",
  userId: "Owner in the graph",
  neo4jUri: "Neo4j address",
  githubApiUrl: "API address",
  githubAppId: "App ID",
  githubAppPrivateKey: "App's private key",
  cypherfixGithubToken: "Token",
  cypherfixLlmModel: "Model name",
  tavilyApiUrl: "Tavily's address",
  tavilyApiKey: "Tavily key",
  awsBearerTokenBedrock: "API key",
  awsEndpointUrlBedrockRuntime: "Base URL",
  budgetUsd: "Budget, in dollars",
  sessionBudgetUsd: "Budget for each fix, in dollars",
};
const FIELD = /^(?:body|query|path)(?:\.(\w+)[^:]*)?: /;

export function forBrowser(message: string) {
  const named = message.replace(FIELD, (_, name?: string) => (name ? `${labelOf(name)}: ` : ""));
  return REWORDINGS.reduce((text, [phrase, words]) => text.replace(phrase, words), named);
}

/** The reason of a fix, a verdict or a run, to stand by itself. */
export function sentence(reason: string) {
  return capitalised(forBrowser(reason));
}

function labelOf(name: string) {
  if (LABELS[name]) return LABELS[name];
  if (name.endsWith("ApiKey")) return "API key";
  if (name.endsWith("BaseUrl")) return "Base URL";
  const words = name.replace(/^(?:cypherfix|pr|aws)(?=[A-Z])/, "").replace(/(?<!^)[A-Z]/g, " $&");
  return capitalised(words.toLowerCase());
}
