import { Check } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useAction } from "../api/action";
import { Badge } from "../ui/Badge";
import { Button } from "../ui/Button";
import { Form } from "../ui/Field";
import { Card } from "../ui/Page";
import { Refusal } from "../ui/States";
import { type Draft, type Saved, useDraft } from "./draft";
import styles from "./Form.module.css";
import { type Service, TestConnection } from "./TestConnection";

interface Props {
  title: string;
  about?: string;
  saved: Saved;
  service?: Service;
  children: (draft: Draft) => ReactNode;
}

/** A card of settings that are saved together. */
export function SettingsForm({ title, about, saved, service, children }: Props) {
  const draft = useDraft(saved);
  const save = useAction({ mutationFn: draft.save });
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
      <Form key={discards} className="stack" onSubmit={save.mutate}>
        {about && <p className="muted">{about}</p>}
        {children(draft)}
        {service ? (
          <TestConnection draft={draft} service={service}>
            {buttons}
          </TestConnection>
        ) : (
          <div className="row">{buttons}</div>
        )}
        {draft.isDirty && <Refusal error={save.error} />}
      </Form>
    </Card>
  );
}
