import { Download } from "lucide-react";
import { useProjectId } from "../api/project";
import { type Filters, toQuery, toSearch } from "./filters";
import { Menu } from "./Menu";

const FORMATS = [
  ["csv", "CSV", "Spreadsheets"],
  ["markdown", "Markdown", "Tickets and wikis"],
  ["json", "JSON", "Every field"],
  ["sarif", "SARIF", "Code scanning"],
] as const;

export function ExportMenu({ filters }: { filters: Filters }) {
  const path = `/api/projects/${useProjectId()}/export`;
  return (
    <Menu label="Export" icon={Download}>
      <p>The rows that match, as</p>
      {FORMATS.map(([format, label, use]) => (
        <a key={format} href={path + toSearch({ format, ...toQuery(filters) })} download>
          <span>{label}</span>
          <small>{use}</small>
        </a>
      ))}
    </Menu>
  );
}
