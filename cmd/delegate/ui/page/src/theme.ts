const root = document.documentElement;
const system = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (system.matches ? "dark" : "light");

function show() {
  root.dataset.theme = localStorage.getItem("theme") ?? systemTheme();
}

/** Switching back to the system's theme follows the system again. */
export function switchTheme() {
  const next = root.dataset.theme === "dark" ? "light" : "dark";
  if (next === systemTheme()) {
    localStorage.removeItem("theme");
  } else {
    localStorage.setItem("theme", next);
  }
  show();
}

system.addEventListener("change", show);
show();
