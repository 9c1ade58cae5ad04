import { useQuery } from "@tanstack/react-query";
import { Zap } from "lucide-react";
import { useId } from "react";
import { useAction } from "../api/action";
import { api, page } from "../api/client";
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
  const open = useCounts().data?.openBySeverity.critical;
  const query = { ...WAITING, projectId, limit: 1 };
  const { data, error } = useQuery({
    queryKey: [projectId, "backlog", "critical"],
    queryFn: () => page(api.GET("/api/remediations", { params: { query } })),
  });
  const listing = useAction({ mutationFn: () => readMatches(projectId, WAITING) });
  const asked = listing.data?.map(({ id }) => id) ?? [];
  const total = data?.total ?? 0;
  const none = open ? "Every critical one has been taken up" : "Nothing critical is open";
  const why = (listing.error ?? error)?.message ?? (data && !total && none);
  return (
    <>
      {why && (
        <span id={whyId} className={styles.why} role="status">
          {why}
        </span>
      )}
      <Button
        look={total ? "primary" : "plain"}
        icon={Zap}
        disabled={!total}
        busy={listing.isPending}
        aria-describedby={why ? whyId : undefined}
        onClick={() => listing.mutate()}
      >
        Fix all critical {total > 0 && <span className={styles.tally}>{number(total)}</span>}
      </Button>
      {asked.length > 0 && (
        <StartDialog
          what={{ ids: asked }}
          title={`Fix ${count(asked.length, "critical remediation")}`}
          onClose={listing.reset}
        />
      )}
    </>
  );
}
