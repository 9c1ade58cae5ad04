// How far a change that failed no check can be trusted.

import { FlaskConical, ShieldCheck, ShieldQuestion } from "lucide-react";
import { Badge } from "../ui/Badge";

const VERIFIED = { label: "Verified", icon: ShieldCheck, tone: "good" } as const;
const TESTED = { label: "Regression-tested", icon: FlaskConical, tone: "accent" } as const;
const UNVERIFIED = { label: "Not verified", icon: ShieldQuestion, tone: "warn" } as const;

type Result = { name: string; result: string };
/** A row of the API, or a verdict from the log. */
type Checked = { verified: boolean } & ({ regressionTested: boolean } | { checks: Result[] });

export function assuranceOf(checked: Checked) {
  if (checked.verified) return VERIFIED;
  const isTested =
    "regressionTested" in checked
      ? checked.regressionTested
      : checked.checks.some(({ name, result }) => name === "proof" && result === "passed");
  return isTested ? TESTED : UNVERIFIED;
}

export function AssuranceBadge({ of }: { of: Checked }) {
  const { label, icon: Icon, tone } = assuranceOf(of);
  const content = (
    <>
      <Icon />
      {label}
    </>
  );
  return <Badge tone={tone} label={content} />;
}

export function AssuranceIcon({ of }: { of: Checked }) {
  const { label, icon: Icon, tone } = assuranceOf(of);
  return (
    <Icon role="img" aria-label={label} style={{ color: `var(--${tone})` }}>
      <title>{label}</title>
    </Icon>
  );
}
