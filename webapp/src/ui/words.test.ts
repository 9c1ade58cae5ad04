import { expect, onTestFinished, test, vi } from "vitest";
import { ago, duration, inUtc, slug } from "./words";

test("a time ago is never rounded up", () => {
  const words = [59, 119, 3599, 47 * 3600].map((seconds) => ago(0, seconds * 1000));
  expect(words).toEqual(["just now", "1 minute ago", "59 minutes ago", "1 day ago"]);
});

test("a duration names no seconds where it has none, and is never negative", () => {
  expect([300_000, 299_000, -5000].map(duration)).toEqual(["5 min", "4 min 59 s", "0 s"]);
});

test("an end date is the day that was chosen, also west of Greenwich", () => {
  vi.stubEnv("TZ", "America/Los_Angeles");
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(inUtc("2099-01-15T00:00:00Z")).toBe("January 15, 2099, 00:00 UTC");
});

test.each([
  ["Équipe sécurité", "equipe-securite"],
  ["Straße & Łódź 2", "strasse-lodz-2"],
  ["Ann’s İş", "anns-is"],
  ["Команда API", "api"],
  ["監査", ""],
])("%s gets the id “%s”", (name, id) => {
  expect(slug(name)).toBe(id);
});
