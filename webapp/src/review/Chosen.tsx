// The change on show: its diff beside its checks, and the two decisions.

import { useQuery } from "@tanstack/react-query";
import { Check, Inbox, X } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { Link } from "wouter";
import type { Schema } from "../api/client";
import { useProjectId } from "../api/project";
import { AssuranceBadge } from "../changes/Assurance";
import { Checks, Harnesses } from "../changes/Checks";
import { Diff } from "../changes/Diff";
import { SeverityBadge } from "../ui/Badge";
import { Button, LinkButton } from "../ui/Button";
import { Card } from "../ui/Page";
import { Prose } from "../ui/Prose";
import { Empty, Loaded, Notice } from "../ui/States";
import { useKeys } from "../ui/useKeys";
import { capitalised, repositoryName } from "../ui/words";
import { RejectDialog } from "./decisions";
import { changeQuery, type Decided, type Row } from "./queue";
import styles from "./Review.module.css";

/** How long a change is on show before it can be accepted, so that a double press takes one. */
const SEEN_MS = 1000;

interface Props {
  id: string;
  /** As the queue has it now, if it still does. */
  row?: Row;
  isAccepting: boolean;
  onAccept: (change: Row) => void;
  onDecided: (decided: Decided) => void;
}

export function Chosen(props: Props) {
  const [opened, setOpened] = useState(props.row);
  if (!opened && props.row) setOpened(props.row);
  if (opened) return <Opened {...props} opened={opened} onReopen={() => setOpened(props.row)} />;
  const href = `/remediations/${encodeURIComponent(props.id)}`;
  return (
    <Empty
      icon={Inbox}
      title="This change is not waiting for review"
      actions={<LinkButton href={href}>See its remediation</LinkButton>}
    >
      It may have been accepted or rejected already.
    </Empty>
  );
}

type OpenedProps = Props & { opened: Row; onReopen: () => void };

function Opened(props: OpenedProps) {
  const { opened, row, isAccepting, onReopen } = props;
  const query = useQuery(changeQuery(useProjectId(), opened));
  const isRedone = row && row.digest !== opened.digest && row.digest !== query.data?.digest;
  return (
    <div className={styles.chosen}>
      {isRedone && (
        <Notice tone="warn">
          <div className={styles.spread}>
            This change was redone after you opened it. Below is the earlier one.
            <Button onClick={onReopen}>Show the new one</Button>
          </div>
        </Notice>
      )}
      {!row && !isAccepting && (
        <Notice tone="warn">This change has left the queue since you opened it.</Notice>
      )}
      <Loaded query={query}>
        {(change) => (
          <Shown key={change.digest} {...props} change={change} isCurrent={!!row && !isRedone} />
        )}
      </Loaded>
    </div>
  );
}

type ShownProps = Props & { change: Schema["WaitingChange"]; isCurrent: boolean };

function Shown({ change, isCurrent, isAccepting, onAccept, onDecided }: ShownProps) {
  const heading = useRef<HTMLDivElement>(null);
  const [isSeen, setIsSeen] = useState(false);
  const [isRejecting, setIsRejecting] = useState(false);

  useEffect(() => {
    if ((heading.current?.getBoundingClientRect().top ?? 0) < 0) window.scrollTo(0, 0);
    const timer = setTimeout(() => setIsSeen(true), SEEN_MS);
    return () => clearTimeout(timer);
  }, []);

  const canAccept = isCurrent && isSeen && !isAccepting;
  const accept = () => canAccept && onAccept(change);
  const reject = () => isCurrent && setIsRejecting(true);
  useKeys({ a: accept, r: reject });

  return (
    <>
      <div ref={heading} className={styles.heading}>
        <div>
          <h2>{change.title}</h2>
          <div className="row muted">
            <SeverityBadge severity={change.severity} />
            <AssuranceBadge of={change} />
            {change.repository && <span>{repositoryName(change.repository)}</span>}
            <Link href={`/remediations/${change.remediationId}`}>See the remediation</Link>
          </div>
        </div>
        <div className="row">
          <Button
            look="danger"
            icon={X}
            aria-keyshortcuts="r"
            disabled={!isCurrent}
            onClick={reject}
          >
            Reject <kbd aria-hidden>r</kbd>
          </Button>
          <Button
            look="good"
            icon={Check}
            aria-keyshortcuts="a"
            aria-disabled={!canAccept}
            disabled={!isCurrent}
            busy={isAccepting}
            onClick={accept}
          >
            Accept <kbd aria-hidden>a</kbd>
          </Button>
        </div>
      </div>
      <div className={styles.sides}>
        <div className="stack">
          <Prose text={change.summary} />
          {change.revised && (
            <Card title="Revised">
              <Prose text={change.revised} />
            </Card>
          )}
          <Diff patch={change.diff} />
          {change.harnesses.length > 0 && (
            <Card title="How it was attacked">
              <Harnesses harnesses={change.harnesses} />
            </Card>
          )}
        </div>
        <Verdict change={change} />
      </div>
      {isRejecting && (
        <RejectDialog change={change} onDecided={onDecided} onClose={() => setIsRejecting(false)} />
      )}
    </>
  );
}

/** How far a change can be trusted: the gate's verdict, what it leaves open, and each check. */
function Verdict({ change }: { change: Schema["WaitingChange"] }) {
  const { verified, standing, leftOpen, checks } = change;
  const isDraft = !verified || leftOpen.length > 0;
  return (
    <div className="stack">
      <Card title="Checks" flush>
        <div className={styles.standing} data-draft={isDraft || undefined}>
          <p>{capitalised(standing)}</p>
          {isDraft && <p className="muted">A pull request for it is opened as a draft.</p>}
        </div>
        <div className={styles.checks}>
          <Checks checks={checks} />
        </div>
      </Card>
      {leftOpen.length > 0 && (
        <Card title="Left open">
          <ul className={styles.leftOpen}>
            {leftOpen.map((line) => (
              <li key={line}>{line}</li>
            ))}
          </ul>
        </Card>
      )}
    </div>
  );
}
