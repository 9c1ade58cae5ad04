// What a campaign does with its changes, in words.

import type { Schema } from "../api/client";

export const MODES: Record<Schema["Mode"], string> = {
  dry_run: "Dry run",
  review: "Review before publishing",
  each_edit: "Asks about each edit",
  publish: "Publishes at once",
  publish_accepted: "Publishes accepted changes",
};
