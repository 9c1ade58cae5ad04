// The fields of each connection, which the first run and the settings share.

import { useState } from "react";
import { More, Pair, SelectField, TextField } from "../ui/Field";
import type { Draft } from "./draft";
import { Secret, Text } from "./fields";
import { bareName, fullName, nameFault, PROVIDERS, type Provider, providerOf } from "./providers";

const SERVERS_OWN = "Left empty, the server's own setting is used.";

export function ForgeFields({ draft }: { draft: Draft }) {
  const at = { draft, address: "githubApiUrl" } as const;
  return (
    <>
      <Secret
        {...at}
        name="cypherfixGithubToken"
        label="Token"
        hint="It must write contents and pull requests, and read Actions and commit statuses. Without one, the server's own is used."
      />
      <More label="GitHub Enterprise, Gitea or a GitHub App">
        <Text
          draft={draft}
          name="githubApiUrl"
          label="API address"
          hint="https://HOST/api/v3 for GitHub Enterprise Server, https://HOST/api/v1 for Gitea."
        />
        <Text
          draft={draft}
          name="githubAppId"
          label="App ID"
          hint="An App is used in place of the token."
        />
        <Secret {...at} name="githubAppPrivateKey" label="App's private key" isLong />
      </More>
    </>
  );
}

export function Neo4jFields({ draft }: { draft: Draft }) {
  return (
    <>
      <Pair>
        <Text
          draft={draft}
          name="neo4jUri"
          label="Neo4j address"
          placeholder="bolt://HOST:7687"
          hint={SERVERS_OWN}
        />
        <Text draft={draft} name="neo4jUser" label="User" placeholder="neo4j" />
      </Pair>
      <Secret draft={draft} name="neo4jPassword" label="Password" address="neo4jUri" />
      <Text
        draft={draft}
        name="userId"
        label="Owner in the graph"
        placeholder="default"
        hint="Only nodes with this user_id, and this project's id as project_id, are read."
      />
    </>
  );
}

export function ModelFields({ draft }: { draft: Draft }) {
  const model = draft.values.cypherfixLlmModel ?? "";
  const [provider, setProvider] = useState(providerOf(model));

  function choose(next: Provider | "") {
    const stored = draft.saved.cypherfixLlmModel ?? "";
    const name = next === providerOf(stored) ? stored : "";
    // A key that was typed for the last one would be saved unseen.
    const hidden = provider && [PROVIDERS[provider].key, PROVIDERS[provider].address, ...AWS];
    draft.set({
      ...Object.fromEntries((hidden || []).map((name) => [name, undefined])),
      cypherfixLlmModel: name === stored ? undefined : name,
    });
    draft.setFault(nameFault(next, name));
    setProvider(next);
  }

  return (
    <>
      <Pair>
        <SelectField
          label="Provider"
          value={provider}
          onChange={(event) => choose(event.target.value as Provider | "")}
        >
          <option value="">No model</option>
          {Object.entries(PROVIDERS).map(([key, { label }]) => (
            <option key={key} value={key}>
              {label}
            </option>
          ))}
        </SelectField>
        {provider ? (
          <TextField
            label="Model name"
            hint={PROVIDERS[provider].hint}
            value={bareName(provider, model)}
            onChange={({ target }) => {
              draft.set({ cypherfixLlmModel: fullName(provider, target.value) });
              draft.setFault(nameFault(provider, target.value));
            }}
          />
        ) : (
          <div />
        )}
      </Pair>
      {provider && <Access draft={draft} provider={provider} />}
    </>
  );
}

const AWS = ["awsRegion", "awsAccessKeyId", "awsSecretAccessKey", "awsSessionToken"] as const;

function Access({ draft, provider }: { draft: Draft; provider: Provider }) {
  const { key, address } = PROVIDERS[provider];
  const at = { draft, address };
  const where = <Text draft={draft} name={address} label="Base URL" hint={SERVERS_OWN} />;
  return (
    <>
      {provider === "compatible" && where}
      {provider === "bedrock" && (
        <Text draft={draft} name="awsRegion" label="Region" hint={SERVERS_OWN} />
      )}
      <Secret {...at} name={key} label="API key" hint="Stored encrypted, and never shown again." />
      {provider === "bedrock" && (
        <More label="An access key in place of the API key">
          <Secret {...at} name="awsAccessKeyId" label="Access key ID" />
          <Secret {...at} name="awsSecretAccessKey" label="Secret access key" />
          <Secret {...at} name="awsSessionToken" label="Session token" />
        </More>
      )}
      {provider !== "compatible" && <More label="Another address">{where}</More>}
    </>
  );
}
