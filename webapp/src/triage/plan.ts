// What the next triage is to read, and starting it.

import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useLocation } from "wouter";
import { api, body, type Schema } from "../api/client";
import { useProjectId, useRepositories } from "../api/project";
import type { Draft } from "../settings/draft";
import { entries } from "../settings/lists";
import { addressOf, useReports } from "./queries";

export type Source = "reports" | "scan" | "github" | "neo4j";
export type Plan = ReturnType<typeof usePlan>;

interface Choices {
  source: Source;
  /** Uploaded reports that are not to be read. */
  unticked: string[];
  owners: string;
  repository: string;
  isReviewed: boolean;
}

const MOST_ON_GITHUB = 100;

export function usePlan(draft: Draft, usual: Source) {
  const projectId = useProjectId();
  const [, navigate] = useLocation();
  const repositories = useRepositories().data?.map(({ name }) => name) ?? [];
  const uploaded = useReports().data?.map(({ name }) => name) ?? [];
  const [chosen, setChosen] = useState<Partial<Choices>>({});

  const hosted = repositories.filter((name) => /^[\w.-]+\/[\w.-]+$/.test(name));
  const owners = hosted.length > MOST_ON_GITHUB ? hosted.map((it) => it.split("/")[0]) : hosted;
  const choices: Choices = {
    source: usual,
    unticked: [],
    owners: [...new Set(owners)].join(", "),
    repository: "",
    isReviewed: true,
    ...chosen,
  };
  const { source } = choices;
  const reports = uploaded.filter((name) => !choices.unticked.includes(name));
  const github = entries(choices.owners);
  const about = repositories.length === 1 ? repositories[0] : choices.repository;
  const request: Schema["NewTriage"] = {
    ...{ reports: { reports }, github: { github }, neo4j: { neo4j: true }, scan: {} }[source],
    repository: source === "github" ? null : repositories.find((name) => name === about),
    model: choices.isReviewed ? null : "",
  };

  const start = useMutation({
    async mutationFn() {
      await draft.save();
      const params = { path: { projectId } };
      return body(api.POST("/api/projects/{projectId}/triages", { params, body: request }));
    },
    onSuccess({ triageId }) {
      navigate(addressOf(triageId));
      window.scrollTo(0, 0);
    },
  });

  return {
    ...choices,
    repositories,
    choose: (change: Partial<Choices>) => setChosen((now) => ({ ...now, ...change })),
    /** What stands in the way of starting, if anything. */
    lacks: {
      reports: !reports.length && "Add a report first, or choose another source.",
      scan: !repositories.length && "Add a repository first.",
      github: !github.length && "Name an owner or a repository first.",
      neo4j: false as const,
    }[source],
    start,
  };
}
