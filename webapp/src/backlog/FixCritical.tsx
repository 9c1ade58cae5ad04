import { useQuery } from "@tanstack/react-query";
import { Zap } from "lucide-react";
import { useId, useState } from "react";
import { useCounts, useProjectId } from "../api/project";
import { StartDialog } from "../campaigns/StartDialog";
import { Button } from "../ui/Button";
import { count, number } from "../ui/words";
import styles from "./Backlog.module.css";
import { readFilters } from "./filters";
import { readMatches } from "./rows";

const WAITING = readFilters("?severity=critical&status=pending");

/** It leaves out those that have a fix or are getting one, so its count is what would start. */
export function FixCritical() {
  const projectId = useProjectId();
  const whyId = useId();
  const [asked, setAsked] = useState<string[] | null>(null);
  const open = useCounts().data?.openBySeverity.critical;
  const { data, error } = useQuery({
    queryKey: [projectId, "backlog", "critical"],
    queryFn: () => readMatches(projectId, WAITING),
  });
  const ids = data?.map(({ id }) => id) ?? [];
  const none = open ? "Every critical one has been taken up" : "Nothing critical is open";
  const why = data ? !ids.length && none : error?.message;
  return (
    <>
      {why && (
        <span id={whyId} className={styles.why}>
          {why}
        </span>
      )}
      <Button
        look={why ? "plain" : "primary"}
        icon={Zap}
        disabled={!ids.length}
        aria-describedby={why ? whyId : undefined}
        onClick={() => setAsked(ids)}
      >
        Fix all critical{" "}
        {ids.length > 0 && <span className={styles.tally}>{number(ids.length)}</span>}
      </Button>
      {asked && (
        <StartDialog
          what={{ ids: asked }}
          title={`Fix ${count(asked.length, "critical remediation")}`}
          onClose={() => setAsked(null)}
        />
      )}
    </>
  );
}
