import { expect, test } from "vitest";
import { bareName, fullName, providerOf } from "./providers";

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
});

test("an empty name means no model", () => {
  expect(providerOf(fullName("bedrock", ""))).toBe("");
});
