import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page, Route } from "@playwright/test";
import { expect, hide, look, markup, test } from "./world";

const config = (check: string) => `version: 1
defaults: {agent: builder, verify: ${JSON.stringify(check)}}
agents:
  builder: {harness: codex}
  critic: {harness: claude, model: opus, sandbox: true}
`;

const rowIn = (page: Page, group: string, text: string) =>
  page.getByRole("region", { name: group }).getByRole("listitem").filter({ hasText: text });

test("work starts from a task or a backlog, under a config that a person has read", async ({ page, world }) => {
  world.write(".delegate.yaml", config("test -e README.md"));
  world.write("draft.txt", "mine\n");
  await world.open(page);
  await expect(page.getByText("Nothing to do")).toBeVisible();
  await look(page, "empty");
  await page.keyboard.press("n");
  const dialog = page.getByRole("dialog", { name: "New work" });
  const task = dialog.getByRole("textbox", { name: "Task" });
  const start = dialog.getByRole("button", { name: "Start", exact: true });
  const text = `Add a cart ${markup}\nfake: sh echo cart > cart.txt`;
  await task.fill(text);
  await expect(dialog).toContainText('defaults.verify: ["test -e README.md"]');
  await expect(start).toBeDisabled();
  await look(page, "untrusted");

  // The file changes between the reading and the click.
  const meddle = (route: Route) => {
    world.write(".delegate.yaml", config("test -s README.md"));
    return route.continue();
  };
  await page.route("**/api/trustConfig", meddle, { times: 1 });
  await dialog.getByRole("button", { name: "Trust this config" }).click();
  await expect(dialog.getByRole("alert")).toContainText("has changed since it was shown");
  await expect(world.delegate("config")).rejects.toThrow("is not trusted");
  await expect(dialog).toContainText("test -s README.md");
  await dialog.getByRole("button", { name: "Trust this config" }).click();
  await expect(dialog).toContainText("With none chosen it is builder");
  await expect(dialog).toContainText("in place of the config's: test -s README.md");
  await expect(dialog).toContainText("without your uncommitted changes (draft.txt)");

  await task.fill("@critic do it");
  await start.click();
  await expect(dialog.getByRole("alert")).toContainText("critic is read-only");
  await page.reload();
  await expect(task).toHaveValue("@critic do it");
  await task.fill(text);
  await page.keyboard.press("Control+Enter");
  await expect(rowIn(page, "Ready", markup)).toContainText("+1");
  await expect(page).toHaveURL(/\/$/);

  await page.getByRole("button", { name: "New work" }).click();
  await expect(task).toHaveValue("");
  await dialog.getByRole("button", { name: "Backlog" }).click();
  await dialog.getByLabel("Markdown list").fill("- [x] Done already");
  await expect(dialog.getByRole("alert")).toContainText("has no open item");
  const backlog = "- [x] Done already\n- [ ] Round the totals\n  fake: sh echo 1 > a\n- [ ] Cache prices\n  fake: sh echo 2 > b";
  await dialog.getByLabel("Markdown list").fill(backlog);
  await dialog.getByRole("group", { name: "Built by" }).getByLabel("claude").check();
  await dialog.getByRole("group", { name: "Reviewed by" }).getByLabel("critic").check();
  await dialog.getByRole("textbox", { name: "Checks" }).fill("test -e a\n");
  const found = dialog.getByRole("region", { name: "Items found" }).getByRole("listitem");
  await expect(found).toHaveText(["Round the totals", "Cache prices"]);
  await look(page, "start");
  await start.click();
  await expect(page.getByRole("status").first()).toContainText("Started 2 items");
  await expect(rowIn(page, "Ready", "Round the totals")).toBeVisible();
  await expect(rowIn(page, "Needs you", "Cache prices")).toContainText("test -e a");
  await look(page, "started");
  const runs = JSON.parse(await world.delegate("list", "--json")) as { run_id: string; task: string; harness: string }[];
  expect(runs[0]?.harness).toBe("codex");
  expect(await world.delegate("collect", runs[0]?.run_id ?? "", "--json")).toContain("test -s README.md");
  expect(runs.slice(1).every((run) => run.harness === "claude")).toBe(true);
  expect(runs.some((run) => run.task.startsWith("review.1.critic"))).toBe(true);

  const id = await rowIn(page, "Ready", "Round the totals").getByRole("link").getAttribute("data-id");
  await world.delegate("land", id ?? "");
  await expect(rowIn(page, "Ready", "Round the totals")).toHaveCount(0, { timeout: 5000 });

  const stranger = await world.newRepo("stranger");
  const refusal = await page.evaluate(async (repo) => {
    const headers = { "X-Delegate-Key": localStorage.getItem("key") ?? "" };
    return (await fetch("/api/startWork", { method: "POST", headers, body: JSON.stringify({ repo, text: "Go" }) })).text();
  }, stranger);
  expect(refusal).toContain("not a repository that delegate knows");
});

test("the board follows every repository, filters, and takes answers", async ({ page, world }) => {
  await world.open(page);
  await expect(page.getByText("Nothing to do")).toBeVisible();
  const api = await world.newRepo("api");
  const got = join(world.root, "got");
  const plan = {
    objective: "Release 2.4",
    tasks: {
      notes: { argv: ["sh", "-c", 'delegate ask --question "$1" --wait 600 > "$0"', got, `Which changelog should I use? ${markup}`] },
      ship: { argv: ["touch", join(world.root, "shipped")], gate: { question: "Ship it to production?", options: ["yes", "not yet"] } },
      tell: { argv: ["touch", join(world.root, "told")], gate: "Announce it?" },
    },
  };
  world.write("../plan.yaml", JSON.stringify(plan));
  await world.delegate("flow", "start", "../plan.yaml", "--live");
  const startRun = async (cwd: string, task: string, ...flags: string[]) =>
    (JSON.parse(await world.run("delegate", ["start", "-H", "claude", "--json", "-t", task, ...flags], cwd)) as { run_id: string }).run_id;
  const ready = await startRun(api, "Paginate the orders endpoint\nfake: sh seq 42 > orders.go", "--space", "--verify", "true");
  await startRun(world.repo, `Upgrade the payment client\nfake: fail the module proxy refused ${markup}`);
  const slow = await startRun(api, `Migrate sessions to Redis\nfake: await ${world.root}/go\nfake: sh echo 1 > redis.go`, "--space");
  await expect(rowIn(page, "Ready", "Paginate")).toContainText("api");
  await expect(rowIn(page, "Needs you", "Upgrade")).toContainText("the module proxy refused");
  await expect(page.getByRole("group", { name: "notes asks" })).toContainText(markup);
  await expect(rowIn(page, "Under way", "Migrate").getByRole("link")).toHaveAttribute("href", `/live/${slow}`);
  await look(page, "full");

  await page.getByLabel("Repository").selectOption("api");
  await expect(page.getByRole("listitem")).toHaveCount(2);
  await page.getByLabel("Repository").blur();
  await page.keyboard.press("/");
  await page.keyboard.type("ORDERS pag");
  await page.reload();
  await expect(page.getByRole("listitem")).toHaveText([/Paginate/]);
  await page.getByLabel("Filter").fill("nothing like it");
  await look(page, "no-match");
  await page.getByRole("link", { name: "Clear the filter" }).click();
  await expect(page.getByRole("listitem")).toHaveCount(4);
  for (const key of "jjjjk") {
    await page.keyboard.press(key);
  }
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(new RegExp(`/review/${ready}$`));
  await page.goBack();
  await expect(rowIn(page, "Ready", "Paginate").getByRole("link")).toBeFocused();

  const answer = page.getByRole("group", { name: "notes asks" }).getByLabel("Answer");
  await answer.fill(`The short one ${markup}`);
  await page.reload();
  await answer.press("Enter");
  await page.getByRole("button", { name: "yes", exact: true }).click();
  await page.getByRole("group", { name: "tell waits at a gate" }).getByRole("button", { name: "Reject" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Reject" }).click();
  await expect(rowIn(page, "Needs you", "Release 2.4")).toContainText("2 of 3 tasks done");
  expect(readFileSync(got, "utf8")).toContain("The short one");
  expect([existsSync(join(world.root, "shipped")), existsSync(join(world.root, "told"))]).toEqual([true, false]);

  // Each must show well before the minute at which everything is read again.
  const soon = { timeout: 5000 };
  world.write("../go", "");
  await expect(rowIn(page, "Ready", "Migrate")).toBeVisible(soon);
  await world.run("delegate", ["apply", ready], api);
  await expect(rowIn(page, "Ready", "Paginate")).toHaveCount(0, soon);
  await world.run("delegate", ["discard", slow], api);
  await expect(rowIn(page, "Ready", "Migrate")).toHaveCount(0, soon);
});

test("the feed tells of a death, spares the page a chatty agent, rests while hidden, and outlives its server", async ({ page, world }) => {
  const asked: string[] = [];
  let open = 0;
  page.on("request", (request) => asked.push(new URL(request.url()).pathname));
  page.on("request", (request) => (open += Number(request.url().endsWith("/changes"))));
  page.on("requestfinished", (request) => (open -= Number(request.url().endsWith("/changes"))));
  page.on("requestfailed", (request) => (open -= Number(request.url().endsWith("/changes"))));
  const count = (name: string) => asked.filter((path) => path === `/api/${name}`).length;
  const chatter = "while :; do echo more; sleep 0.05; done";
  const { run_id: id } = JSON.parse(await world.delegate("start", "-H", "exec", "--json", "--", "sh", "-c", chatter)) as { run_id: string };
  await world.open(page);
  await expect(rowIn(page, "Under way", "echo more")).toBeVisible();
  await expect.poll(() => count("changes")).toBeGreaterThan(3);
  const [began, polls, reads] = [Date.now(), count("changes"), count("board")];
  await expect.poll(() => count("changes")).toBeGreaterThan(polls + 2);
  expect(Date.now() - began).toBeGreaterThan(1000);
  // A new minute may begin meanwhile.
  expect(count("board") - reads).toBeLessThanOrEqual(1);

  await hide(page, true);
  await expect.poll(() => open).toBe(0);
  await world.delegate("cancel", id).catch(() => undefined);
  const quiet = JSON.parse(await world.delegate("start", "-H", "claude", "--json", "-t", "Think\nfake: hang")) as { run_id: string };
  await expect(rowIn(page, "Under way", "echo more")).toBeVisible();
  await hide(page, false);
  await expect(rowIn(page, "Under way", "Think")).toContainText("running");

  const meta = JSON.parse(world.read(`../runs/${quiet.run_id}/meta.json`)) as { supervisor_pid: number };
  process.kill(meta.supervisor_pid, "SIGKILL");
  await expect(rowIn(page, "Needs you", "Think")).toContainText("adrift", { timeout: 5000 });

  const { port } = new URL(world.url);
  await world.stopServer();
  await expect(page.getByRole("alert").first()).toContainText("This page is out of date");
  await look(page, "gone");
  await world.delegate("cancel", quiet.run_id).catch(() => undefined);
  await world.serve(["--no-open", "--port", port]);
  await expect(page.getByRole("alert").first()).toContainText("Open the address");
  const other = await page.context().newPage();
  await world.open(other);
  await expect(other.getByText("Nothing to do")).toBeVisible();
  await other.close();
  await expect(page.getByText("Nothing to do")).toBeVisible();
  await expect(page.getByRole("alert")).toHaveCount(0);
});
