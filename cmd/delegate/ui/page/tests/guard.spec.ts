import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync } from "node:fs";
import { request, type IncomingMessage } from "node:http";
import { join } from "node:path";
import { expect, test } from "./world";

async function ask(url: string, headers: Record<string, string> = {}, body?: string) {
  const sent = request(url, { method: body === undefined ? "GET" : "POST", headers, agent: false }).end(body);
  const [response] = (await once(sent, "response")) as [IncomingMessage];
  return response.resume();
}

test("nothing is served without the cookie, our Host and, for a request of the page's, its key and Origin", async ({ world }) => {
  const url = await world.serve();
  const { origin, port } = new URL(url);
  expect(origin).toBe(`http://127.0.0.1:${port}`);
  const traded = await ask(url);
  const given = traded.headers["set-cookie"]?.[0] ?? "";
  expect(given).toMatch(/; HttpOnly; SameSite=Strict$/);
  expect(traded.headers["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);
  const good = { cookie: given.split(";")[0] ?? "", origin, "x-delegate-key": traded.headers.location?.split("#key=")[1] ?? "" };
  const status = async (path: string, change: Record<string, string>, body?: string) =>
    (await ask(origin + path, { ...good, ...change }, body)).statusCode;

  expect(await status("/", {})).toBe(200);
  expect(await status("/", { host: `localhost:${port}` })).toBe(200);
  expect(await status("/", { cookie: "" })).toBe(401);
  expect(await status("/assets/", { cookie: `delegate-${port}=guess` })).toBe(401);
  expect(await status("/?token=guess", {})).toBe(401);
  expect(await status("/", { host: `rebound.example:${port}` })).toBe(403);
  expect((await ask(url, { host: `rebound.example:${port}` })).headers["set-cookie"]).toBeUndefined();
  expect((await ask(url.replace("/?", "//elsewhere.example/?"))).headers.location).toMatch(/^\/elsewhere/);

  expect(await status("/api/repositories", {}, "{}")).toBe(200);
  expect(await status("/api/repositories", { cookie: "" }, "{}")).toBe(401);
  expect(await status("/api/repositories", { "x-delegate-key": "" }, "{}")).toBe(401);
  expect(await status("/api/repositories", { origin: "" }, "{}")).toBe(403);
  expect(await status("/api/repositories", { origin: "http://127.0.0.1:1" }, "{}")).toBe(403);
  expect(await status("/api/repositories", {}, "{")).toBe(422);

  await expect(world.delegate("ui", "--no-open", "--port", port)).rejects.toMatchObject({ code: 2 });
  await expect(world.delegate("ui", "--no-open", "--port", "70000")).rejects.toThrow("give another");
});

test("the browser is started with an address that works once, and outlives the terminal", async ({ world }) => {
  const waits = 'echo "$1" > ../opening && mv ../opening ../opened; until [ -e ../closed ]; do sleep 0.05; done; touch ../outlived';
  world.write("../browser", `#!/bin/sh\n${waits}\n`);
  world.env.BROWSER = join(world.root, "browser");
  chmodSync(world.env.BROWSER, 0o755);
  const server = spawn("delegate", ["ui", "--port", "0"], { cwd: world.repo, env: world.env, detached: true });
  world.server = server;
  const printed = String((await once(server.stdout, "data"))[0]).trim();
  await expect.poll(() => existsSync(join(world.root, "opened"))).toBe(true);
  const opened = world.read("../opened").trim();
  expect((await ask(opened)).statusCode).toBe(303);
  expect((await ask(opened)).statusCode).toBe(401);
  expect((await ask(printed)).statusCode).toBe(303);

  // A terminal that closes signals the whole group. The pipes close only if the browser holds none.
  process.kill(-Number(server.pid), "SIGHUP");
  await once(server, "close");
  world.write("../closed", "");
  await expect.poll(() => existsSync(join(world.root, "outlived"))).toBe(true);
});
