import type { LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";
import { Spinner } from "./Loaded";

interface Props extends ComponentProps<"button"> {
  look?: "main" | "plain" | "quiet" | "danger";
  Icon?: LucideIcon;
  /** Its action is under way. It keeps the focus, and takes no second click. A button that has this acts once on a double click. */
  busy?: boolean;
  /** The key that does the same. */
  hint?: string;
}

export function Button({ look = "plain", Icon, busy, hint, className = "", onClick, children, ...rest }: Props) {
  return (
    <button
      type="button"
      className={`button ${look} ${className}`}
      title={rest["aria-label"]}
      aria-busy={busy}
      aria-keyshortcuts={hint}
      onClick={(event) => (busy || (busy !== undefined && event.detail > 1) ? event.preventDefault() : onClick?.(event))}
      {...rest}
    >
      {busy ? <Spinner /> : Icon && <Icon />}
      {children}
      {hint && (
        <kbd className="wide-only" aria-hidden>
          {hint}
        </kbd>
      )}
    </button>
  );
}
