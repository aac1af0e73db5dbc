import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

/** Stands where there is nothing, and says what to do. */
export function Empty({ title, Icon, children }: { title: string; Icon?: LucideIcon; children?: ReactNode }) {
  return (
    <div className="empty">
      {Icon && <Icon />}
      <h2>{title}</h2>
      {children}
    </div>
  );
}
