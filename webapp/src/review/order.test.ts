import { expect, test } from "vitest";
import { inPlace } from "./order";

const rows = (ids: string) => [...ids].map((remediationId) => ({ remediationId }));

test("newcomers join at the end, however urgent, and those that left are gone", () => {
  expect(inPlace(rows("cab"), rows("xaycz"))).toEqual(rows("caxyz"));
});
