import { useEffect, useRef, type RefObject } from "react";
import { Dialog } from "./Dialog";

/** A key is as a KeyboardEvent names it. With "Ctrl+" in front, for which Command also does, it works while typing too. */
export interface Key {
  key: string;
  does: string;
  run: () => void;
}

const inForce = new Set<RefObject<Key[]>>();
const allKeys = () => [...inForce].flatMap((keys) => keys.current);

addEventListener("keydown", (event) => {
  const control = event.ctrlKey || event.metaKey;
  const within = (selector: string) => event.target instanceof Element && event.target.closest(selector) !== null;
  const taken = within("input, textarea, select") || (event.key === "Enter" && within("a, button, summary"));
  // A key that is held down must not act on one piece of work after another.
  const held = event.repeat && !/^([jk]|Arrow.*)$/.test(event.key) && !control;
  if (event.defaultPrevented || event.altKey || held || document.querySelector("dialog[open]") || (taken && !control)) {
    return;
  }
  const found = allKeys().findLast(({ key }) => key === (control ? "Ctrl+" : "") + event.key);
  if (found) {
    event.preventDefault();
    found.run();
  }
});

/** Keeps keys in force, and in the help, while a component is drawn. */
export function useKeys(keys: Key[]) {
  const latest = useRef(keys);
  useEffect(() => {
    latest.current = keys;
  });
  useEffect(() => {
    inForce.add(latest);
    return () => void inForce.delete(latest);
  }, []);
}

export function KeyHelp({ onClose }: { onClose: () => void }) {
  return (
    <Dialog title="Keys" onClose={onClose}>
      <dl className="keys">
        {allKeys().map(({ key, does }) => (
          <div key={key} className="row">
            <dt>
              <kbd>{key}</kbd>
            </dt>
            <dd>{does}</dd>
          </div>
        ))}
      </dl>
    </Dialog>
  );
}
