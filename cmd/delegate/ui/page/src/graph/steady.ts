import { replaceEqualDeep } from "@tanstack/react-query";
import { useState } from "react";

/** Plain data, with each part that is as it was the same object as before. Only what has changed is then drawn again. */
export function useSteady<T>(value: T): T {
  const [kept, keep] = useState(value);
  const steady = replaceEqualDeep(kept, value);
  if (steady !== kept) {
    keep(steady);
  }
  return steady;
}
