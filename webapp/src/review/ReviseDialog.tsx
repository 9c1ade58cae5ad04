// Has the model revise a change that waits, was rejected or is published.

import { useState } from "react";
import { Link, useLocation } from "wouter";
import { useAction } from "../api/action";
import { api, body } from "../api/client";
import { useProjectId } from "../api/project";
import { fixHref } from "../fix/address";
import { useSettings } from "../settings/draft";
import { Dialog } from "../ui/Dialog";
import { Field } from "../ui/Field";
import { Notice } from "../ui/States";

export function ReviseDialog({ id, onClose }: { id: string; onClose: () => void }) {
  const params = { path: { projectId: useProjectId() } };
  const project = useSettings().data;
  const model = project?.cypherfixLlmModel;
  const [, navigate] = useLocation();
  const [message, setMessage] = useState("");
  const revision = useAction({
    mutationFn: () =>
      body(
        api.POST("/api/projects/{projectId}/campaigns/revise", {
          params,
          body: { remediationId: id, message, approval: "before_publish" },
        }),
      ),
    onSuccess: ({ campaignId }) => navigate(fixHref(campaignId, id)),
  });
  return (
    <Dialog
      title="Revise this change"
      confirm="Revise"
      disabled={!model}
      action={revision}
      onClose={onClose}
    >
      {project && !model && (
        <Notice tone="warn">
          A revision needs a model. <Link href="/settings/model">Choose a model</Link>
        </Notice>
      )}
      <p>
        {model || "The model"} starts from the change as it is. The result is checked again and
        waits for your review. If the change is published, it gets a further commit.
      </p>
      <Field
        label="What should be different?"
        hint="The model also gets the reason for a rejection, unresolved review comments and the failing CI job's log. If those say it all, leave this empty."
      >
        {(ids) => (
          <textarea
            {...ids}
            rows={4}
            maxLength={4000}
            value={message}
            onChange={({ target }) => setMessage(target.value)}
          />
        )}
      </Field>
    </Dialog>
  );
}
