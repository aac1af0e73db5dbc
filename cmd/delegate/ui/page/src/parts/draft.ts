import { useState } from "react";

/** Text that outlasts a reload of its tab, until it is set to nothing. */
export function useDraft(key: string): [string, (text: string) => void] {
  const [text, setText] = useState(() => sessionStorage.getItem(key) ?? "");
  const keep = (text: string) => {
    setText(text);
    sessionStorage.removeItem(key);
    try {
      if (text) {
        sessionStorage.setItem(key, text);
      }
    } catch {
      // There is no room, but it is still on screen.
    }
  };
  return [text, keep];
}
