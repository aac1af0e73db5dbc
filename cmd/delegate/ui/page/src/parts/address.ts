import { useSearchParams } from "wouter";

/** State that lives in the address, so that it can be bookmarked. With replace, as for typing, it adds no step to go back to. */
export function useParam(name: string, fallback = "", { replace = false } = {}): [string, (value: string) => void] {
  const [params, setParams] = useSearchParams();
  const set = (value: string) => {
    const next = new URLSearchParams(location.search);
    if (value === fallback) {
      next.delete(name);
    } else {
      next.set(name, value);
    }
    setParams(next, { replace });
  };
  return [params.get(name) ?? fallback, set];
}
