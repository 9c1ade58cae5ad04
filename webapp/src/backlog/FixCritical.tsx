import { useQuery } from "@tanstack/react-query";
import { Zap } from "lucide-react";
import { useId, useState } from "react";
import { useAction } from "../api/action";
import { api, page, type Schema } from "../api/client";
import { useCounts, useProjectId } from "../api/project";
import { estimateQuery, triedOf } from "../campaigns/Estimate";
import { EVERYTHING, StartDialog } from "../campaigns/StartDialog";
import { Button } from "../ui/Button";
import { count, number } from "../ui/words";
import styles from "./Backlog.module.css";
import { readFilters } from "./filters";
import { readMatches } from "./rows";

const WAITING = readFilters("?severity=critical&status=pending");
const ESTIMATE_MS = 60_000; // it reads the repositories
const AS_FILTER: Schema["Filter"] = { severity: "critical", status: ["pending"] };

/**
 * It leaves out those that have a fix or are getting one. If none of the rest can be tried, the
 * main button is for everything open.
 */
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
  const ahead = useQuery({
    ...estimateQuery(projectId, { filter: AS_FILTER }),
    enabled: total > 0,
    staleTime: ESTIMATE_MS,
  });
  const isStuck = total > 0 && ahead.data !== undefined && !triedOf(ahead.data);
  const [isFixingAll, setFixingAll] = useState(false);
  const none = open ? "Every critical one has been taken up" : "Nothing critical is open";
  const stuck = isStuck && "No critical one can be fixed automatically";
  const why = (listing.error ?? error)?.message ?? (stuck || (data && !total && none));
  return (
    <>
      {why && (
        <span id={whyId} className={styles.why} role="status">
          {why}
        </span>
      )}
      <Button
        look={total && !isStuck ? "primary" : "plain"}
        icon={isStuck ? undefined : Zap}
        disabled={!total}
        busy={listing.isPending}
        aria-describedby={why ? whyId : undefined}
        onClick={() => listing.mutate()}
      >
        Fix all critical {total > 0 && <span className={styles.tally}>{number(total)}</span>}
      </Button>
      {isStuck && (
        <Button look="primary" icon={Zap} onClick={() => setFixingAll(true)}>
          {EVERYTHING.title}
        </Button>
      )}
      {isFixingAll && <StartDialog {...EVERYTHING} onClose={() => setFixingAll(false)} />}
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
