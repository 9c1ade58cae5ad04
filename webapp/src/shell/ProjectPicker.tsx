import { useMutation } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { api, body } from "../api/client";
import { useProjectId, useProjects } from "../api/project";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { Refusal } from "../ui/States";
import styles from "./Shell.module.css";

export function ProjectPicker() {
  const id = useProjectId();
  const [, navigate] = useLocation();
  const [isCreating, setIsCreating] = useState(false);
  const stored = useProjects().data ?? [];
  const projects = stored.some((one) => one.id === id) ? stored : [...stored, { id, name: id }];

  function open(chosen: string) {
    setIsCreating(false);
    navigate(`~/projects/${chosen}`);
  }

  return (
    <div className={styles.picker}>
      <select aria-label="Project" value={id} onChange={(event) => open(event.target.value)}>
        {projects.map((project) => (
          <option key={project.id} value={project.id}>
            {project.name}
          </option>
        ))}
      </select>
      <Button
        look="quiet"
        icon={Plus}
        title="New project"
        aria-label="New project"
        onClick={() => setIsCreating(true)}
      />
      {isCreating && <NewProject onCreated={open} onClose={() => setIsCreating(false)} />}
    </div>
  );
}

interface NewProjectProps {
  onCreated: (id: string) => void;
  onClose: () => void;
}

function NewProject({ onCreated, onClose }: NewProjectProps) {
  const [name, setName] = useState("");
  const id =
    name
      .toLowerCase()
      .match(/[a-z0-9]+/g)
      ?.join("-") ?? "";
  const create = useMutation({
    mutationFn: () => body(api.POST("/api/projects", { body: { id, name } })),
    onSuccess: (project) => onCreated(project.id),
  });
  return (
    <Dialog
      title="New project"
      action={
        <Button type="submit" look="primary" busy={create.isPending}>
          Create
        </Button>
      }
      onSubmit={create.mutate}
      onClose={onClose}
    >
      <TextField
        label="Name"
        hint={id ? `Commands reach it with --project ${id}.` : "Projects share nothing."}
        required
        maxLength={100}
        value={name}
        onChange={(event) => setName(event.target.value)}
      />
      <Refusal error={create.error} />
    </Dialog>
  );
}
