// The providers of models. The start of a model's name says which one serves it.

export const PROVIDERS = {
  anthropic: {
    label: "Anthropic",
    prefix: "",
    hint: "It starts with claude-.",
    key: "anthropicApiKey",
    address: "anthropicBaseUrl",
  },
  openai: {
    label: "OpenAI",
    prefix: "",
    hint: "As OpenAI names it.",
    key: "openaiApiKey",
    address: "openaiBaseUrl",
  },
  openrouter: {
    label: "OpenRouter",
    prefix: "openrouter/",
    hint: "As MAKER/MODEL.",
    key: "openrouterApiKey",
    address: "openrouterBaseUrl",
  },
  bedrock: {
    label: "Amazon Bedrock",
    prefix: "bedrock/",
    hint: "The id of the model, or of its inference profile.",
    key: "awsBearerTokenBedrock",
    address: "awsEndpointUrlBedrockRuntime",
  },
  compatible: {
    label: "OpenAI-compatible (vLLM, Ollama)",
    prefix: "openai_compat/",
    hint: "As that server names it.",
    key: "openaiCompatApiKey",
    address: "openaiCompatBaseUrl",
  },
} as const;

export type Provider = keyof typeof PROVIDERS;

export function providerOf(model: string): Provider | "" {
  if (!model) return "";
  const prefixed = (["openrouter", "bedrock", "compatible"] as const).find((one) =>
    model.startsWith(PROVIDERS[one].prefix),
  );
  return prefixed ?? (model.startsWith("claude-") ? "anthropic" : "openai");
}

/** What the server calls it. A name that was pasted with its prefix does not get a second. */
export function fullName(provider: Provider, name: string) {
  const bare = bareName(provider, name);
  return bare && PROVIDERS[provider].prefix + bare;
}

/** Why a name cannot be saved for that provider, if it cannot. */
export function nameFault(provider: Provider | "", name: string) {
  if (!provider) return undefined;
  const { label } = PROVIDERS[provider];
  const reached = providerOf(fullName(provider, name.trim()));
  if (reached === provider) return undefined;
  if (!reached) return "Enter the model's name, or choose “No model” as the provider.";
  if (provider === "anthropic") return `The name of a model of ${label} starts with claude-.`;
  return `That name leads to ${PROVIDERS[reached].label}. Choose it as the provider.`;
}

export function bareName(provider: Provider, model: string) {
  const { prefix } = PROVIDERS[provider];
  return model.startsWith(prefix) ? model.slice(prefix.length) : model;
}
