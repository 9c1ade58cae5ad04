import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef } from "react";
import { Button, type Look } from "./Button";
import styles from "./Dialog.module.css";
import { Form } from "./Field";
import { Refusal } from "./States";

interface Props {
  title: string;
  /** The label, look and state of the button that submits it. */
  confirm: string;
  look?: Look["look"];
  disabled?: boolean;
  /** What submitting does. Its error is shown below the fields. */
  action: { mutate: () => void; isPending?: boolean; error?: Error | null };
  onClose: () => void;
  children: ReactNode;
}

/** A modal form, open for as long as it is rendered. Its first field gets the focus. */
export function Dialog(props: Props) {
  const { title, confirm, look = "primary", disabled, action, onClose, children } = props;
  const id = useId();
  const ref = useRef<HTMLDialogElement>(null);

  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("input, select, textarea")?.focus();
    return () => dialog?.close(); // which hands the focus back
  }, []);

  return (
    <dialog ref={ref} className={styles.dialog} aria-labelledby={id} onCancel={onClose}>
      <Form onSubmit={action.mutate}>
        <div className={styles.top}>
          <h2 id={id}>{title}</h2>
          <Button look="quiet" icon={X} aria-label="Close" onClick={onClose} />
        </div>
        <div className="stack">
          {children}
          <Refusal error={action.error} />
        </div>
        <div className={styles.bottom}>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" look={look} disabled={disabled} busy={action.isPending}>
            {confirm}
          </Button>
        </div>
      </Form>
    </dialog>
  );
}
