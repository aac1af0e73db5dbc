export function duration(seconds: number): string {
  const s = Math.max(0, Math.round(seconds));
  if (s < 60) {
    return `${s}s`;
  } else if (s < 3600) {
    return `${Math.floor(s / 60)}m`;
  }
  return s < 86400 ? `${Math.floor(s / 3600)}h ${Math.floor((s % 3600) / 60)}m` : `${Math.floor(s / 86400)}d`;
}

/** A time of day, with its date unless that is today's. */
export function clock(time: string): string {
  const at = new Date(time);
  const today = at.toDateString() === new Date().toDateString();
  return at.toLocaleString(undefined, today ? { timeStyle: "short" } : { dateStyle: "medium", timeStyle: "short" });
}

export function tokens(count: number | null): string {
  return count === null ? "unknown" : count.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });
}

export function dollars(cost: number | null): string {
  return cost === null ? "unknown" : `$${cost.toFixed(2)}`;
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** The last part of a path. Only in one of Windows, with a drive or a server, does a backslash part names. */
export function baseName(path: string): string {
  const slashed = /^([A-Za-z]:|\\)\\/.test(path) ? path.replaceAll("\\", "/") : path;
  return slashed.slice(slashed.lastIndexOf("/") + 1);
}

/** Spells out the characters that take no room or reorder their neighbours. */
export function visible(text: string): string {
  const spell = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/[\u00ad\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]|(?![\t\n])\p{Cc}/gu, spell);
}
