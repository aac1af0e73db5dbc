import type { ReactNode } from "react";
import type { Tone } from "./State";

/** A sentence of the service's, with what it has in backticks set as code. */
export function Sentence({ text }: { text: string }) {
  return text.split(/`([^`\n]+)`/).map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part));
}

export function Notice({ tone = "idle", children }: { tone?: Tone; children: ReactNode }) {
  return (
    <div className="notice" data-tone={tone} role={tone === "bad" ? "alert" : "status"}>
      {children}
    </div>
  );
}

export function Problem({ error }: { error: Error | null }) {
  return (
    error && (
      <Notice tone="bad">
        <Sentence text={error.message} />
      </Notice>
    )
  );
}

export function Warnings({ list }: { list: string[] | null | undefined }) {
  return list?.map((warning, i) => (
    <Notice key={i} tone="warn">
      <Sentence text={warning} />
    </Notice>
  ));
}
