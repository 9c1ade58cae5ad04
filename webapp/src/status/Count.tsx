// A number of remediations, which leads to just those in the backlog.

import { Link } from "wouter";
import { toSearch } from "../backlog/filters";
import { number } from "../ui/words";
import type { Search } from "./report";

export function Count({ value, of }: { value?: number; of: Search }) {
  if (!value) return <span className="muted">0</span>;
  return <Link href={`/${toSearch(of)}`}>{number(value)}</Link>;
}
