import { chmodSync, existsSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { expect, look, markup, test } from "./world";

function parts(page: Page) {
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const dialog = page.getByRole("dialog");
  return {
    button,
    dialog,
    yaml: page.getByLabel("YAML"),
    check: page.getByRole("status", { name: "Check" }),
    field: (name: string) => page.getByRole("region", { name: "Form" }).getByLabel(name, { exact: true }),
    node: (name: string) => page.locator(`[data-task="${name}"]`),
    answer: async (text: string) => {
      await dialog.getByRole("textbox").fill(text);
      await page.keyboard.press("Enter");
    },
  };
}

test("a pipeline is drawn from nothing, checked, kept, rehearsed, saved and run", async ({ page, world }) => {
  const { button, dialog, yaml, check, field, node, answer } = parts(page);
  await world.open(page, "/pipelines");
  await expect(page.getByText("has no plan yet")).toBeVisible();
  await look(page, "start-empty");
  await page.getByRole("link", { name: "New pipeline" }).click();
  await expect(check).toContainText("the plan is empty");
  await look(page, "empty");

  await field("objective").fill("{{task}}");
  await button("Add task").click();
  await answer("build");
  await expect(node("build")).toHaveAttribute("aria-invalid", "true");
  await expect(check).toContainText("has nothing to do");
  await field("prompt").fill(`${markup}\nfake: sh echo {{word}} > made.txt`);
  await field("verify 1").pressSequentially("test -s made.txt");
  await button("Add task").click();
  await answer("after");
  await field("prompt").fill("fake: sh cp made.txt copy.txt");
  await page.locator(".react-flow__node[data-id=build] .source").dragTo(node("after"));
  await expect(field("needs 1")).toHaveValue("build");
  await field("More settings").selectOption("retries");
  await button("Add to settings").click();
  await field("retries").fill("9");
  await expect(check).toContainText("after, line 12");
  await expect(page.locator("[data-mark=fault]")).toHaveText("    retries: 9");
  await expect(field("retries")).toHaveAttribute("aria-invalid", "true");
  await look(page, "fault");
  await page.keyboard.press("Control+z");
  await expect(yaml).not.toHaveValue(/retries/);
  await page.keyboard.press("Control+Shift+Z");
  await field("retries").fill("1");

  await node("build").click();
  await button("Rename the task").click();
  await answer("make");
  await expect(yaml).toHaveValue(/needs: \[make\]/);
  const text = await yaml.inputValue();
  await node("make").press("Delete");
  await expect(yaml).not.toHaveValue(/make/);
  await button("Undo").click();
  await page.reload();
  await expect(yaml).toHaveValue(text);
  await page.getByRole("link", { name: "Pipelines" }).click();
  await page.getByRole("region", { name: "Unsaved" }).getByRole("link").click();
  await expect(yaml).toHaveValue(text);

  await button("Save").click();
  await answer("plans/first.yaml");
  await expect(page).toHaveTitle("plans/first.yaml · delegate");
  expect(world.read("plans/first.yaml")).toBe(text);

  await button("Dry run").click();
  await expect(dialog).toContainText("Give task, word first");
  await dialog.getByLabel("Task", { exact: true }).fill(`Copy ${markup}`);
  await dialog.getByLabel("word").fill("hello");
  await dialog.getByLabel("Agent").fill("codex");
  await dialog.getByRole("button", { name: "Dry run" }).click();
  await expect(dialog.getByRole("listitem")).toHaveText(["make codex", "after codex"]);
  await look(page, "dry-run");
  expect(await world.delegate("flow", "list", "--json")).toBe("[]");
  await dialog.getByRole("button", { name: "Run", exact: true }).click();
  await expect(page).toHaveURL(/\/live\/./);
  const id = new URL(page.url()).pathname.replace("/live/", "");
  await world.delegate("wait", id);
  await world.delegate("apply", id);
  expect(world.read("copy.txt")).toBe("hello\n");
});

test("a file keeps its form, and a change made outside is never overwritten", async ({ page, world }) => {
  const { button, dialog, yaml, check, field, node, answer } = parts(page);
  const path = `ci/${markup.replaceAll("/", "")}.yaml`;
  const original = `\ufeff# Nightly\ndescription: 'Mend the shop'\nsetup: touch ${world.root}/ran\nharness: claude\ntasks:
  fix:   # first
    prompt: Fix issue #12
    output_schema: out.json
  review: {reviews: fix}\n`.replaceAll("\n", "\r\n");
  world.write(path, original);
  world.write("ci/out.json", `{"type": "object"}`);
  world.write("Taskfile.yml", "tasks:\n  build: {cmds: [make]}\n");
  world.write("../secret.json", `{"type": "hunter2"}`);
  chmodSync(join(world.repo, path), 0o660);
  await world.open(page, "/pipelines");
  await expect(page.getByRole("region", { name: "Plan files" }).getByRole("link")).toHaveText([`${path}Mend the shop`]);
  await look(page, "start");
  await page.getByRole("link", { name: "Mend the shop" }).click();
  await expect(check).toContainText("The plan is valid");
  await node("fix").click();
  await expect(field("prompt")).toHaveValue("Fix issue #12");
  await field("output_schema").fill("../../secret.json");
  await expect(check).toContainText("is outside the repository");
  await button("Undo").click();
  const other = await page.context().newPage();
  await other.goto(page.url());
  await expect(parts(other).field("prompt")).toHaveValue("Fix issue #12");
  await field("prompt").fill("");
  await field("prompt").pressSequentially("Fix it");
  await expect(parts(other).field("prompt")).toHaveValue("Fix it");
  await page.keyboard.press("Control+s");
  await expect(page.getByText("saved", { exact: true })).toBeVisible();
  await expect(other.getByText("saved", { exact: true })).toBeVisible();
  await other.close();
  expect(world.read(path)).toBe(original.replace("issue #12", "it"));
  expect(statSync(join(world.repo, path)).mode & 0o777).toBe(0o660);
  expect(existsSync(join(world.root, "ran"))).toBe(false);

  const mine = `${await yaml.inputValue()}  broken: [\n`;
  await yaml.fill(mine);
  await expect(check).toContainText("not valid YAML");
  await expect(field("prompt")).toBeDisabled();
  world.write(path, `${original}# theirs\r\n`);
  await button("Save").click();
  await expect(page.getByRole("alert")).toContainText("changed outside");
  await look(page, "conflict");
  await button("Load the file").click();
  await expect(yaml).toHaveValue(/# theirs/);
  await button("Undo").click();
  await button("Save").click();
  await button("Save mine as").click();
  await answer("Taskfile.yml");
  await expect(dialog).toContainText("exists, and was left as it is");
  expect(world.read(path)).toBe(`${original}# theirs\r\n`);

  rmSync(join(world.repo, path));
  await page.reload();
  await expect(yaml).toHaveValue(mine);
  await button("Save mine as").click();
  await answer("ci/mine.yaml");
  await expect(page).toHaveTitle("ci/mine.yaml · delegate");
  expect(world.read("ci/mine.yaml")).toBe(mine);

  await world.open(page, `/pipelines?repo=${await world.newRepo("other")}&file=plan.yaml`);
  await expect(page.getByRole("alert")).toContainText("not a repository that delegate knows");
});

test("a blueprint is edited in every shape of the schema", async ({ page, world }) => {
  const { button, yaml, check, field, node } = parts(page);
  const add = async (key: string) => {
    await field("More settings").selectOption(key);
    await button("Add to settings").click();
  };
  await world.open(page, "/pipelines");
  await page.getByRole("link", { name: /^feature/ }).click();
  await node("implement").click();
  await expect(check).toContainText("The plan is valid");
  await look(page, "blueprint");
  await add("candidates");
  await button("List").click();
  await field("candidates 1").pressSequentially("claude");
  await field("Form of candidates 2").getByRole("button", { name: "In detail" }).click();
  await field("candidates 2 agent").pressSequentially("codex");
  await add("gate");
  await field("gate").fill("Go on?");
  await field("Form of gate").getByRole("button", { name: "In detail" }).click();
  await field("gate options 1").fill("yes");
  await add("output_schema");
  await field("output_schema").pressSequentially(`{"type": "object"}`);
  await expect(yaml).toHaveValue(/candidates: \[claude, \{agent: codex\}\]\n {4}gate:\n {6}question: Go on\?\n {6}options: \[yes\]\n/);
  await expect(yaml).toHaveValue(/output_schema:\n {6}type: object\n/);
  await look(page, "shapes");
  await field("Part of the plan").selectOption("");
  await add("vars");
  await field("New name in vars").fill("area");
  await button("Add to vars").click();
  await field("vars area").fill("cart");
  await field("prove").selectOption("false");
  await expect(yaml).toHaveValue(/prove: false\n[^]*\nvars:\n {2}area: "?cart"?\n$/);

  await yaml.click({ position: { x: 400, y: 8 + 19 * 5.5 } });
  await expect(node("plan")).toHaveAttribute("aria-pressed", "true");
  await page.keyboard.press("Enter");
  await page.keyboard.insertText("model: opus");
  await expect(field("model")).toHaveValue("opus");
  await page.keyboard.press("Control+z");
  await page.keyboard.press("Control+y");
  await page.keyboard.type("-4");
  await expect(yaml).toHaveValue(/sandbox: true\n {4}model: opus-4\n/);
  await page.keyboard.press("Shift+Home");
  await look(page, "typed");
  await expect(check).toHaveAttribute("aria-busy", "false");
  await expect(check).toContainText("The plan is valid");
});
