import { expect, test } from "vitest";
import { bareName, fullName, nameFault, providerOf } from "./providers";

test.each([
  ["anthropic", "claude-opus-4-7"],
  ["openai", "gpt-5"],
  ["openrouter", "anthropic/claude-opus-4.7"],
  ["bedrock", "us.anthropic.claude-opus-4-7"],
  ["compatible", "claude-like"],
] as const)("a model of %s is shown as it was entered", (provider, name) => {
  const stored = fullName(provider, name);
  expect([providerOf(stored), bareName(provider, stored)]).toEqual([provider, name]);
  expect(fullName(provider, stored)).toBe(stored);
  expect(nameFault(provider, name)).toBeUndefined();
});

test("an empty name means no model", () => {
  expect(providerOf(fullName("bedrock", ""))).toBe("");
});

test.each([
  ["anthropic", "sonnet-4", "starts with claude-"],
  ["openai", "claude-opus-4-7", "leads to Anthropic"],
  ["openai", "bedrock/x", "leads to Amazon Bedrock"],
  ["openai", "", "Enter the model's name"],
  ["bedrock", " ", "Enter the model's name"],
] as const)("%s with “%s” is refused, as it would come back as another", (provider, name, why) => {
  expect(nameFault(provider, name)).toContain(why);
});
