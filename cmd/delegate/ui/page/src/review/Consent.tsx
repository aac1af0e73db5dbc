import type { ReactNode } from "react";

export function Consent({ given, onChange, children }: { given: boolean; onChange: (given: boolean) => void; children: ReactNode }) {
  return (
    <label className="review-consent notice" data-tone="warn">
      <input type="checkbox" data-focus checked={given} onChange={(event) => onChange(event.target.checked)} />
      <span>{children}</span>
    </label>
  );
}
