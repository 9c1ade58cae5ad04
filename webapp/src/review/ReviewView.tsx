// The review queue: checked changes that wait for a person's word.

import { CheckCheck, Inbox } from "lucide-react";
import { useEffect, useState } from "react";
import { cache } from "../api/cache";
import { useProjectId } from "../api/project";
import { Button, LinkButton } from "../ui/Button";
import { Page } from "../ui/Page";
import { Empty, Loaded } from "../ui/States";
import { useKeys } from "../ui/useKeys";
import { count, number } from "../ui/words";
import { Chosen } from "./Chosen";
import { useChoice } from "./choice";
import { AcceptAllDialog, Outcome, Undecided } from "./decisions";
import { QueueList } from "./QueueList";
import { changeQuery, type Decided, type Row, useDecision, useQueue } from "./queue";
import styles from "./Review.module.css";

export function ReviewView() {
  const queue = useQueue();
  const [decided, setDecided] = useState<Decided>();
  const [isConfirming, setIsConfirming] = useState(false);
  const rows = queue.data ?? [];
  const verified = rows.filter((row) => row.verified);

  const about = `${count(rows.length, "change")} waiting, ${number(verified.length)} verified`;
  const acceptAll = (
    <Button icon={CheckCheck} disabled={!verified.length} onClick={() => setIsConfirming(true)}>
      Accept all verified
    </Button>
  );
  return (
    <Page title="Review" {...(rows.length > 0 && { about, actions: acceptAll })}>
      {decided && <Outcome decided={decided} />}
      <Loaded query={queue}>
        {(rows) => <Queue rows={rows} decided={decided} onDecided={setDecided} />}
      </Loaded>
      {isConfirming && (
        <AcceptAllDialog
          verified={verified}
          onDecided={setDecided}
          onClose={() => setIsConfirming(false)}
        />
      )}
    </Page>
  );
}

interface QueueProps {
  rows: Row[];
  decided?: Decided;
  onDecided: (decided: Decided) => void;
}

function Queue({ rows, decided, onDecided }: QueueProps) {
  const projectId = useProjectId();
  const { id, index, next, previous, choose } = useChoice(rows, decided?.remediationIds ?? []);
  // Held here, so that a refusal is still told when the reader has moved on.
  const acceptance = useDecision(onDecided);
  const goTo = (row?: Row) => row && choose(row.remediationId);
  useKeys({ j: () => goTo(next), k: () => goTo(previous) });

  useEffect(() => {
    if (next) void cache.prefetchQuery(changeQuery(projectId, next));
  }, [projectId, next]);

  return (
    <>
      <Undecided
        error={acceptance.error}
        decision={acceptance.variables}
        onClose={acceptance.reset}
      />
      {id ? (
        <div className={styles.queue}>
          {rows.length > 0 && (
            <QueueList
              rows={rows}
              index={index}
              onChoose={choose}
              onStep={(step) => goTo(step > 0 ? next : previous)}
            />
          )}
          <Chosen
            key={id}
            id={id}
            row={rows[index]}
            isAccepting={acceptance.isPending}
            onAccept={(change) => acceptance.mutate({ verb: "accept", changes: [change] })}
            onDecided={onDecided}
          />
        </div>
      ) : (
        <Empty
          icon={Inbox}
          title="Nothing waits for review"
          actions={<LinkButton href="/">See the remediations</LinkButton>}
        >
          A fix that passes the gate waits here until you accept or reject it. New ones appear as a
          campaign makes them.
        </Empty>
      )}
    </>
  );
}
