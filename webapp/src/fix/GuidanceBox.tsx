// A word for the model. It stays in the box until the log shows it.

import { SendHorizontal } from "lucide-react";
import { useEffect } from "react";
import { Button } from "../ui/Button";
import { Form } from "../ui/Field";
import { Notice } from "../ui/States";
import styles from "./Fix.module.css";
import { MAX_MESSAGE_CHARS, useMessage, useStoredText } from "./messages";
import { all, type Item } from "./story";

export function GuidanceBox({ items, isListening }: { items: Item[]; isListening: boolean }) {
  const [text, setText] = useStoredText("guidance");
  // Kept as well, as the page may be reloaded between the sending and its answer.
  const [sentAfter, setSentAfter] = useStoredText("guidance-sent-after");
  const { submit, settle, isBusy, failure } = useMessage();
  const message = text.trim();
  const hasArrived =
    sentAfter !== "" &&
    all(items, "guidance_given").some(
      (given) => given.number > Number(sentAfter) && isEcho(given.message, message),
    );

  useEffect(() => {
    if (!hasArrived) return;
    setText("");
    setSentAfter("");
    settle();
  }, [hasArrived, setText, setSentAfter, settle]);

  function send() {
    if (!message || isBusy || !isListening) return;
    setSentAfter(String(items.at(-1)?.number ?? 0));
    submit("guidance", { message });
  }

  if (!isListening && !text) return null;
  return (
    <Form className={styles.guidance} onSubmit={send}>
      <textarea
        aria-label="Guidance"
        placeholder="Guide the model: it reads this before its next turn"
        rows={1}
        maxLength={MAX_MESSAGE_CHARS}
        readOnly={isBusy}
        value={text}
        onChange={(event) => {
          setText(event.target.value);
          setSentAfter("");
        }}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
          event.preventDefault();
          send();
        }}
      />
      {isListening ? (
        <Button type="submit" icon={SendHorizontal} busy={isBusy} disabled={!message}>
          Send
        </Button>
      ) : (
        <Button onClick={() => setText("")}>Discard</Button>
      )}
      {failure && <Notice tone="bad">{failure}</Notice>}
      {!isListening && !failure && (
        <Notice tone="warn">Not sent: no model is listening now.</Notice>
      )}
    </Form>
  );
}

/** The server masks any secret in it, so only what comes before that can be compared. */
function isEcho(logged: string, sent: string) {
  const [start = "", ...masked] = logged.split("[MASKED]");
  return masked.length ? sent.startsWith(start) : sent === logged;
}
