// A socket that follows a log: it opens again when it is lost, and goes on where it left off.

import { cache, ME } from "./cache";
import { RETRY_MS } from "./connection";
import { withPageKey } from "./pageKey";

const BATCH_MS = 100;
const PING_MS = 20_000;

export interface Message<Payload = Record<string, unknown>> {
  type: string;
  payload: Payload;
  number?: number;
  at?: string;
}

export interface Follower {
  /** False when the socket is not open, and nothing was sent. */
  send(type: string, payload?: object): boolean;
  close(): void;
}

/** Messages come in batches, so that a busy log costs ten renders a second at most. */
export function follow(path: string, init: object, hear: (batch: Message[]) => void): Follower {
  let socket: WebSocket;
  let lastNumber = 0;
  let batch: Message[] = [];
  let reopening: number | undefined;

  function send(type: string, payload = {}) {
    const isOpen = socket.readyState === WebSocket.OPEN;
    if (isOpen) socket.send(JSON.stringify({ type, payload }));
    return isOpen;
  }

  function flush() {
    const heard = batch;
    batch = [];
    if (heard.length) hear(heard);
  }

  function open() {
    socket = new WebSocket(`${location.origin.replace("http", "ws")}${withPageKey(path)}`);
    socket.onopen = () => send("init", { ...init, last_number: lastNumber });
    socket.onmessage = ({ data }) => {
      const message: Message = JSON.parse(data);
      lastNumber = message.number ?? lastNumber;
      if (batch.push(message) === 1) setTimeout(flush, BATCH_MS);
    };
    socket.onclose = () => {
      void cache.invalidateQueries({ queryKey: ME }); // which shows why: no server, or no token
      reopening = window.setTimeout(open, RETRY_MS);
    };
  }

  open();
  const pinging = setInterval(() => send("ping"), PING_MS);
  return {
    send,
    close() {
      clearInterval(pinging);
      clearTimeout(reopening);
      batch = [];
      socket.onclose = socket.onmessage = null;
      socket.close();
    },
  };
}
