import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef } from "react";
import { Button } from "./Button";
import styles from "./Dialog.module.css";

interface Props {
  title: string;
  /** The button that submits it. */
  action: ReactNode;
  onSubmit: () => void;
  onClose: () => void;
  children: ReactNode;
}

/** A modal form, open for as long as it is rendered. Its first field gets the focus. */
export function Dialog({ title, action, onSubmit, onClose, children }: Props) {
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
      <form
        onSubmit={(event) => {
          event.preventDefault();
          onSubmit();
        }}
      >
        <div className={styles.top}>
          <h2 id={id}>{title}</h2>
          <Button look="quiet" icon={X} aria-label="Close" onClick={onClose} />
        </div>
        <div className="stack">{children}</div>
        <div className={styles.bottom}>
          <Button onClick={onClose}>Cancel</Button>
          {action}
        </div>
      </form>
    </dialog>
  );
}
