import { useState } from "react";
import { useAction } from "../api/action";
import { api, body } from "../api/client";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { slug } from "../ui/words";

interface Props {
  onCreated: (id: string) => void;
  onClose: () => void;
}

export function NewProject({ onCreated, onClose }: Props) {
  const [name, setName] = useState("");
  const [typedId, setTypedId] = useState<string>();
  const id = typedId ?? slug(name);
  const create = useAction({
    mutationFn: () => body(api.POST("/api/projects", { body: { id, name } })),
    onSuccess: (project) => onCreated(project.id),
  });
  return (
    <Dialog title="New project" confirm="Create" action={create} onClose={onClose}>
      <TextField
        label="Name"
        hint="Projects share nothing."
        required
        maxLength={100}
        value={name}
        onChange={(event) => setName(event.target.value)}
      />
      <TextField
        label="Id"
        hint="For addresses and commands. It cannot be changed later."
        required
        maxLength={100}
        value={id}
        onChange={(event) => setTypedId(event.target.value)}
      />
    </Dialog>
  );
}
