import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, look, markup, test } from "./world";

test("usage is charted by day, agent and repository, and unknown cost stays unknown", async ({ page, world }) => {
  await world.open(page, "/usage");
  await expect(page.getByText("No runs in this time")).toBeVisible();
  await look(page, "usage-empty");

  const other = await world.newRepo(markup.replaceAll("/", ""));
  await world.delegate("work", "fake: sh touch a\nfake: tokens 20000\nfake: cost 1.5", "-H", "claude", "--land");
  const failsOnce = "test -e $HOME/tried || { touch $HOME/tried; false; }";
  await world.delegate("work", "fake: sh touch b", "-H", "codex", "--verify", failsOnce, "--cwd", other);
  const first = await world.delegate("run", "--json", "-H", "claude", "-t", "fake: tokens 10000\nfake: cost 0.5");
  const runs = join(world.root, "runs");
  const result = readFileSync(join(runs, (JSON.parse(first) as { run_id: string }).run_id, "result.json"), "utf8");
  const earlier = new Date(Date.now() - 10 * 86_400_000).toISOString();
  const copy = join(runs, `claude-${earlier.replace(/\D/g, "").slice(0, 14)}-abcdef`);
  mkdirSync(copy);
  writeFileSync(join(copy, "result.json"), result.replace(/("(?:started|ended)_at": ?)"[^"]*"/g, `$1"${earlier}"`));

  await page.reload();
  const part = (name: string) => page.getByRole("region", { name });
  await expect(part("By agent").getByRole("listitem").first()).toHaveText(/claude3 runs44K/);
  await expect(part("By repository")).toContainText("<img src=x");
  await expect(part("Outcomes").getByRole("row", { name: "claude" })).toHaveText("claude100%1 of 1100%1 of 1");
  await expect(part("Outcomes").getByRole("row", { name: "codex" })).toHaveText("codex0%0 of 10%0 of 1");
  await expect(part("By day").getByRole("img", { name: "11K, of 1 run" })).toBeVisible();

  const cost = page.getByRole("button", { name: "Cost" });
  await cost.click();
  await expect(cost).toContainText(/\$2\.50\+ \d runs unknown/);
  await expect(part("By agent").getByRole("listitem").filter({ hasText: "codex" })).toHaveText(/runsunknown$/);
  await look(page, "usage");
  await page.getByRole("button", { name: "7 days" }).click();
  await expect(cost).toContainText("$2.00");
  await page.getByRole("group", { name: "Days" }).press("ArrowLeft");
  await expect(part("By day").getByRole("status")).toContainText("no runs");
  await page.goBack();
  await expect(cost).toContainText("$2.50");
});
