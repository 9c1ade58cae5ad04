// What the next triage is to read, and starting it.

import { useState } from "react";
import { useLocation } from "wouter";
import { useAction } from "../api/action";
import { api, body, type Schema } from "../api/client";
import { useProjectId, useResource } from "../api/project";
import type { Draft } from "../settings/draft";
import { entries } from "../ui/words";
import { addressOf } from "./queries";
import { usePendingUploads } from "./uploading";

export type Source = "reports" | "scan" | "github" | "neo4j";
export type Plan = ReturnType<typeof usePlan>;

export type PlannedReport = Schema["Report"] & ReportChoices & { key: string };

interface ReportChoices {
  isTicked: boolean;
  /** A repository's name, or "" for whichever the report shows. */
  about: string;
}

interface Choices {
  source: Source;
  byReport: Record<string, Partial<ReportChoices>>;
  owners: string;
  repository: string;
  isComplete: boolean;
  isReviewed: boolean;
}

const MOST_ON_GITHUB = 100;

export function usePlan(draft: Draft, usual: Source) {
  const projectId = useProjectId();
  const [, navigate] = useLocation();
  const repositories = useResource("repositories").data?.map(({ name }) => name) ?? [];
  const uploaded = useResource("reports").data ?? [];
  const pending = usePendingUploads();
  const awaited = pending.find(({ refusal }) => !refusal);
  const [chosen, setChosen] = useState<Partial<Choices>>({});

  const hosted = repositories.filter((name) => /^[\w.-]+\/[\w.-]+$/.test(name));
  const owners = hosted.length > MOST_ON_GITHUB ? hosted.map((it) => it.split("/")[0]) : hosted;
  const choices: Choices = {
    source: usual,
    byReport: {},
    owners: [...new Set(owners)].join(", "),
    repository: "",
    isComplete: false,
    isReviewed: true,
    ...chosen,
  };
  const { source, byReport } = choices;
  const choose = (change: Partial<Choices>) => setChosen((now) => ({ ...now, ...change }));
  const known = (name: string | null) => repositories.find((it) => it === name);
  const only = repositories.length === 1 ? repositories[0] : undefined;
  const repository = only ?? known(choices.repository);

  const reports = uploaded.toSorted(newestFirst).map((report): PlannedReport => {
    const key = `${report.uploadedAt} ${report.name}`;
    const isNew = !report.triagedAt;
    const about = (isNew ? repository : (known(report.repository) ?? only)) ?? "";
    return { ...report, key, isTicked: isNew, about, ...byReport[key] };
  });
  const ticked = reports.filter(({ isTicked }) => isTicked);
  const github = entries(choices.owners);
  const request: Schema["NewTriage"] = {
    ...{
      reports: {
        reports: ticked.map(({ name }) => name),
        repositoryOf: Object.fromEntries(ticked.map(({ name, about }) => [name, about || null])),
      },
      github: { github },
      neo4j: { neo4j: true, repository },
      scan: { repository },
    }[source],
    complete: choices.isComplete,
    model: choices.isReviewed ? null : "",
  };

  const start = useAction({
    async mutationFn() {
      await draft.save();
      const params = { path: { projectId } };
      return body(api.POST("/api/projects/{projectId}/triages", { params, body: request }));
    },
    onSuccess({ triageId }) {
      setChosen((now) => ({ ...now, byReport: {}, isComplete: false }));
      navigate(addressOf(triageId));
      window.scrollTo(0, 0);
    },
  });

  return {
    ...choices,
    repositories,
    reports,
    pending,
    choose,
    chooseFor: ({ key }: PlannedReport, change: Partial<ReportChoices>) =>
      choose({ byReport: { ...byReport, [key]: { ...byReport[key], ...change } } }),
    /** What stands in the way of starting, if anything. */
    lacks: {
      reports: awaited
        ? `Waiting for ${awaited.name} to upload.`
        : !ticked.length &&
          `Add a ${reports.length ? "new report, tick an earlier one" : "report first"}, or choose another source.`,
      scan: !repositories.length && "Add a repository first.",
      github: !github.length && "Name an owner or a repository first.",
      neo4j: false as const,
    }[source],
    start,
  };
}

/** Those that no triage has read come before the rest. */
function newestFirst(one: Schema["Report"], other: Schema["Report"]) {
  return (
    Number(!other.triagedAt) - Number(!one.triagedAt) ||
    Date.parse(other.uploadedAt) - Date.parse(one.uploadedAt)
  );
}
