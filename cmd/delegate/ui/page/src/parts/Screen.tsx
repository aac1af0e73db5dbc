import type { ReactNode } from "react";

interface Props {
  title: string;
  /** What stands beside the title. */
  bar?: ReactNode;
  /** Fills the window, and leaves the scrolling to its children. */
  fill?: boolean;
  children?: ReactNode;
}

export function Screen({ title, bar, fill, children }: Props) {
  return (
    <div className={fill ? "screen fill" : "screen"}>
      <title>{`${title} · delegate`}</title>
      <div className="bar">
        <h1 className="cut">{title}</h1>
        {bar}
      </div>
      {children}
    </div>
  );
}
