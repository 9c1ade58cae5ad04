import { useMutation } from "@tanstack/react-query";
import { Check } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Card } from "../ui/Page";
import { Refusal } from "../ui/States";
import { type Draft, type Saved, useDraft } from "./draft";
import styles from "./Form.module.css";
import { type Service, Trial } from "./Trial";

interface Props {
  title: string;
  about?: string;
  saved: Saved;
  service?: Service;
  children: (draft: Draft) => ReactNode;
}

/** A card of settings that are saved together. */
export function Form({ title, about, saved, service, children }: Props) {
  const draft = useDraft(saved);
  const save = useMutation({ mutationFn: draft.save });
  const [discards, setDiscards] = useState(0);
  const buttons = (
    <>
      <Button type="submit" look={draft.isDirty ? "primary" : "plain"} busy={save.isPending}>
        Save
      </Button>
      {draft.isDirty && (
        <Button
          onClick={() => {
            draft.discard();
            setDiscards(discards + 1);
          }}
        >
          Discard
        </Button>
      )}
    </>
  );
  const state = (
    <span role="status" className={styles.state}>
      {draft.isDirty && <Badge tone="warn" label="Unsaved changes" />}
      {draft.isSaved && (
        <>
          <Check /> Saved
        </>
      )}
    </span>
  );
  return (
    <Card title={title} actions={state}>
      <form
        key={discards}
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          save.mutate();
        }}
      >
        {about && <p className="muted">{about}</p>}
        {children(draft)}
        {service ? (
          <Trial draft={draft} service={service}>
            {buttons}
          </Trial>
        ) : (
          <div className="row">{buttons}</div>
        )}
        {draft.isDirty && <Refusal error={save.error} />}
      </form>
    </Card>
  );
}
