import { BookMarked, Building2, Folder, Link2, Plus } from "lucide-react";
import { useState } from "react";
import { useAction } from "../api/action";
import { api, body, type Schema } from "../api/client";
import { useProjectId, useResource, useServer } from "../api/project";
import { Button } from "../ui/Button";
import { Form, More, Pair, TextField } from "../ui/Field";
import { Notice, Refusal } from "../ui/States";
import { count, entries, number } from "../ui/words";
import { ForgeFields } from "./connections";
import { type Draft, store } from "./draft";
import { TestConnection } from "./TestConnection";
import { Tiles } from "./Tiles";

const KINDS = {
  github: { label: "GitHub", icon: BookMarked, field: "Repository", example: "owner/name" },
  organisation: { label: "Organisation", icon: Building2, field: "Owner", example: "owner" },
  url: { label: "Git URL", icon: Link2, field: "URL", example: "https://HOST/PATH.git" },
  path: { label: "Local path", icon: Folder, field: "Path on the server", example: undefined },
};

export function AddRepository({ draft, isFolded }: { draft: Draft; isFolded?: boolean }) {
  const projectId = useProjectId();
  const isFirst = useResource("repositories").data?.length === 0;
  const folders = useServer().data?.allowedFolders;
  const [kind, setKind] = useState<keyof typeof KINDS>("github");
  const [name, setName] = useState("");
  const [globs, setGlobs] = useState({ match: "", exclude: "" });
  const isOnForge = kind === "github" || kind === "organisation";

  const add = useAction({
    async mutationFn() {
      const params = { path: { projectId } };
      if (isOnForge) await draft.save();
      if (kind === "organisation") {
        const [match, exclude] = [entries(globs.match), entries(globs.exclude)];
        const asked = { params, body: { owner: name.trim(), match, exclude } };
        return body(api.POST("/api/projects/{projectId}/repositories/organisation", asked));
      }
      const asked = { params, body: { repository: name.trim() } };
      const added = await body(api.POST("/api/projects/{projectId}/repositories", asked));
      if (isFirst) await store(projectId, { cypherfixDefaultRepo: added.name });
      return null;
    },
    onSuccess: () => setName(""),
  });

  const hint = {
    github: "Fixes become pull requests.",
    organisation: "An organisation or a user. Archived, forked and empty ones are left out.",
    url: "With no password in it. Fixes are pushed as branches.",
    path: (
      <>
        Below {folders?.join(" or ")}. Fixes become branches, and the working tree is left alone.{" "}
        <code>cypherfix serve --allow-folder</code> allows more.
      </>
    ),
  }[kind];
  const submit = (
    <Button type="submit" icon={Plus} busy={add.isPending}>
      {kind === "organisation" ? "Add repositories" : "Add repository"}
    </Button>
  );
  const glob = (key: keyof typeof globs, label: string, placeholder: string) => (
    <TextField
      label={label}
      placeholder={placeholder}
      value={globs[key]}
      onChange={(event) => setGlobs({ ...globs, [key]: event.target.value })}
    />
  );

  const form = (
    <Form className="stack" onSubmit={add.mutate}>
      <Tiles
        label="Where the code is"
        options={KINDS}
        value={kind}
        onChange={(next) => {
          setKind(next);
          add.reset();
        }}
      />
      {kind === "path" && folders?.length === 0 ? (
        <Notice tone="accent">
          This server may not read any folder yet. Start it again with{" "}
          <code>cypherfix serve --allow-folder PATH</code>, then add a repository below that path.
        </Notice>
      ) : (
        <>
          <TextField
            label={KINDS[kind].field}
            placeholder={KINDS[kind].example}
            hint={hint}
            required
            value={name}
            onChange={(event) => setName(event.target.value)}
          />
          {kind === "organisation" && (
            <Pair>
              {glob("match", "Only names like", "api-*, web-*")}
              {glob("exclude", "No names like", "*-old")}
            </Pair>
          )}
          {isOnForge && <ForgeFields draft={draft} />}
          {isOnForge ? (
            <TestConnection draft={draft} service="forge">
              {submit}
            </TestConnection>
          ) : (
            <div className="row">{submit}</div>
          )}
        </>
      )}
      <Refusal error={add.error} />
    </Form>
  );
  return (
    <div className="stack">
      {add.data && <Joined {...add.data} />}
      {isFolded ? <More label="Add another">{form}</More> : form}
    </div>
  );
}

function Joined({ added, known, leftOut }: Schema["Joined"]) {
  const reasons = Object.entries(leftOut).map(([why, names]) => `${number(names.length)} ${why}`);
  return (
    <Notice tone="good">
      Added {count(added.length, "repository", "repositories")}.
      {known.length > 0 && ` Here already: ${number(known.length)}.`}
      {reasons.length > 0 && ` Left out: ${reasons.join(", ")}.`}
    </Notice>
  );
}
