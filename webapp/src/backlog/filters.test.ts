import { expect, test } from "vitest";
import { filterKey, readFilters, sortedBy, toQuery, writeFilters } from "./filters";

test("filters come back from their address as they were", () => {
  const filters = {
    ...readFilters("?tier=soon&severity=high&severity=low&type=code_fix&sort=title&order=desc"),
    q: "a&b=%41 +#",
    repository: ["", "acme/shop"],
    path: ["src/*.js"],
    olderThan: "2030-01-02T03:04:05+01:00",
  };
  expect(readFilters(writeFilters(filters))).toEqual(filters);
});

test("an address with nothing known in it shows what is not closed, by tier", () => {
  const filters = readFilters("?severity=grave&sort=colour&order=up&status=");
  expect(writeFilters(filters)).toBe("");
  expect(toQuery(filters)).toMatchObject({
    status: ["pending", "in_progress", "code_review", "pr_created", "no_fix"],
    sort: "tier",
    order: "asc",
  });
});

test("sorting twice by a column turns it round, and narrows nothing", () => {
  const usual = readFilters("");
  const once = { ...usual, ...sortedBy(usual, "title") };
  expect([once.order, sortedBy(once, "title").order]).toEqual(["asc", "desc"]);
  expect(filterKey(once)).toBe("");
});
