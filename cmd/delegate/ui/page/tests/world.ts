import { execFile, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test as base, type Page } from "@playwright/test";

const bin = resolve(import.meta.dirname, "../../../../../bin");

/** Text that would run, load or show as markup if it were not kept as text. */
export const markup = `<img src=x onerror="document.title='run'"><b id=injected>bold</b>`;

/** A home, a runs folder and a repository of its own, with the stand-in CLI as Claude Code and Codex. */
export class World {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "page-")));
  readonly repo = join(this.root, "shop");
  readonly env: NodeJS.ProcessEnv = {
    PATH: `${bin}:${process.env.PATH ?? ""}`,
    HOME: join(this.root, "home"),
    LANG: "C.UTF-8",
    DELEGATE_RUNS_DIR: join(this.root, "runs"),
    DELEGATE_BIN_CLAUDE: join(bin, "fakecli"),
    DELEGATE_BIN_CODEX: join(bin, "fakecli"),
    GIT_CONFIG_NOSYSTEM: "1",
  };
  server?: ChildProcess;
  url = "";

  /** Writes a file, named from the repository. */
  write(path: string, text: string) {
    mkdirSync(dirname(resolve(this.repo, path)), { recursive: true });
    writeFileSync(resolve(this.repo, path), text);
  }

  read(path: string) {
    return readFileSync(resolve(this.repo, path), "utf8");
  }

  async run(program: string, args: string[], cwd = this.repo) {
    const { stdout } = await promisify(execFile)(program, args, { cwd, env: this.env, maxBuffer: 1 << 28 });
    return stdout.trim();
  }

  git(...args: string[]) {
    return this.run("git", args);
  }

  /** Runs a command that must exit 0. */
  delegate(...args: string[]) {
    return this.run("delegate", args);
  }

  /** Makes a repository with one commit, and returns its root. */
  async newRepo(name: string) {
    const root = join(this.root, name);
    this.write(join(root, "README.md"), "# Scratch\n");
    await this.run("sh", ["-c", "git init -qb main && git add . && git commit -qm Begin"], root);
    return root;
  }

  /** Starts `delegate ui` in the repository, unless it runs, and returns its address. */
  async serve(flags = ["--no-open"]) {
    if (!this.server) {
      const server = spawn("delegate", ["ui", "--json", "--port", "0", ...flags], { cwd: this.repo, env: this.env });
      this.server = server;
      server.stderr.pipe(process.stderr);
      const [printed] = (await once(server.stdout, "data")) as [Buffer];
      this.url = (JSON.parse(printed.toString()) as { url: string }).url;
    }
    return this.url;
  }

  /** Opens a screen, such as /usage?by=repo. */
  async open(page: Page, screen = "/") {
    const printed = new URL(await this.serve());
    const url = new URL(screen, printed);
    url.searchParams.set("token", printed.searchParams.get("token") ?? "");
    await page.goto(url.href);
  }

  async stopServer() {
    const server = this.server;
    this.server = undefined;
    if (server?.kill("SIGINT")) {
      await once(server, "exit");
    }
  }

  /** The live processes that were started in this world. */
  processes() {
    return readdirSync("/proc").filter((pid) => {
      try {
        return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/environ`, "latin1").includes(`HOME=${this.root}/`);
      } catch {
        return false; // It has ended.
      }
    });
  }

  /** Cancels what a test has left going, and fails if any process outlives that. */
  async close() {
    await this.stopServer();
    for (const list of [["flow", "list"], ["list"]]) {
      const rows = JSON.parse(await this.delegate(...list, "--json")) as { flow_id?: string; run_id?: string; state: string }[];
      const going = rows.filter((row) => row.state !== "done");
      await Promise.allSettled(going.map((row) => this.delegate("cancel", row.run_id ?? row.flow_id ?? "")));
    }
    try {
      await expect.poll(() => this.processes()).toEqual([]);
    } finally {
      this.processes().forEach((pid) => process.kill(Number(pid), "SIGKILL"));
      rmSync(this.root, { recursive: true, force: true });
    }
  }
}

/** Every test also fails if the page throws, breaks its policy, asks another host for anything, or lets markup in. */
export const test = base.extend<{ world: World }>({
  world: async ({ page }, use) => {
    const world = new World();
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => new URL(request.url()).hostname === "127.0.0.1" || faults.push(request.url()));
    page.on("console", (line) => line.type() === "error" && !line.text().startsWith("Failed to load") && faults.push(line.text()));
    world.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n[maintenance]\nauto = false\n");
    await world.newRepo("shop");
    await use(world);
    const injected = await page.locator("#injected, img[src=x]").count();
    await page.close();
    await world.close();
    expect({ faults, injected }).toEqual({ faults: [], injected: 0 });
  },
});

/** With SHOTS set to a folder, saves the screen there: light and dark, wide and narrow. It always checks that 400 px is enough. */
export async function look(page: Page, name: string) {
  const wide = page.viewportSize() ?? { width: 1280, height: 800 };
  const save = (kind: string) => process.env.SHOTS && page.screenshot({ path: join(process.env.SHOTS, `${name}-${kind}.png`) });
  await save("light");
  await page.emulateMedia({ colorScheme: "dark" });
  await expect(page.locator("html")).toHaveAttribute("data-theme", "dark");
  await save("dark");
  await page.emulateMedia({ colorScheme: "light" });
  await expect(page.locator("html")).toHaveAttribute("data-theme", "light");
  await page.setViewportSize({ width: 400, height: 800 });
  await expect.poll(() => page.locator("main").evaluate((main) => main.scrollWidth)).toBeLessThanOrEqual(400);
  await save("narrow");
  await page.setViewportSize(wide);
}

/** Has the page take its tab to be hidden, or shown again. */
export function hide(page: Page, hidden: boolean) {
  return page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, hidden);
}

export { expect };
