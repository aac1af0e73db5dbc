// Calls every tool through the official client, which checks each reply against
// the tool's output schema. ../../client_test.go runs it in a scratch repository.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CallToolResultSchema } from "@modelcontextprotocol/sdk/types.js";

type Json = string | number | boolean | null | Json[] | { [key: string]: Json };
type Arguments = Record<string, Json>;

async function connect(...flags: string[]): Promise<Client> {
  const env = Object.fromEntries(Object.entries(process.env).map(([name, value]) => [name, value ?? ""]));
  const connected = new Client({ name: "test", version: "1" });
  await connected.connect(new StdioClientTransport({ command: "delegate", args: ["mcp", ...flags], env }));
  return connected;
}

const client = await connect();
const { tools } = await client.listTools();
const uncalled = new Set(tools.map((tool) => tool.name));

async function attempt(name: string, given: Arguments) {
  const result = CallToolResultSchema.parse(await client.callTool({ name, arguments: given }));
  const [first] = result.content;
  assert(first?.type === "text");
  return { text: first.text, failed: result.isError === true, structured: result.structuredContent };
}

// Returns a reader of the reply, by paths such as "gates.0.gate_id".
async function call(name: string, given: Arguments = {}): Promise<(path: string) => Json> {
  const { text, failed, structured } = await attempt(name, given);
  assert(!failed, `${name}: ${text}`);
  const reply = JSON.parse(text) as Json;
  assert.deepEqual(structured, reply);
  uncalled.delete(name);
  return (path) =>
    path.split(".").reduce((value, key) => {
      const inner = (value as Arguments | null)?.[key];
      assert(inner !== undefined, `${name} gave no ${path}: ${text}`);
      return inner;
    }, reply);
}

assert.equal((await call("doctor"))("git.condition"), "installed");

const output = { z: ["<a&b>\u2028é😀", 0.1, null], a: { "": true } };
const id = (
  await call("start", {
    harness: "claude",
    task: `fake: sh echo hi > a.txt\nfake: say Made it\nfake: output ${JSON.stringify(output)}`,
    space: true,
    verify: "test -f a.txt",
    timeout: "30m",
    verify_timeout: 90,
    output_schema: { type: "object" },
  })
)("run_id");
const result = await call("collect", { id, wait: "1m" });
assert.equal(result("accepted"), true);
assert.deepEqual(result("output"), output);
assert.equal((await call("status", { id }))("state"), "done");
assert.match((await call("collect", { id, answer: true }))("answer") as string, /^Made it/);
assert.match(JSON.stringify((await call("logs", { id }))("lines")), /Made it/);
const patch = await call("diff", { id, cumulative: true });
assert.deepEqual([patch("paths"), patch("warnings")], [["a.txt"], []]);
assert.deepEqual((await call("apply", { id }))("changed"), ["a.txt"]);
assert.equal(readFileSync("a.txt", "utf8"), "hi\n");
assert((await attempt("apply", { id, undo: true, check: true })).failed);
assert.deepEqual((await call("apply", { id, revert: true, check: true }))("warnings"), []);
assert(existsSync("a.txt"));
await call("apply", { id, revert: true });
assert(!existsSync("a.txt"));

const hung = (await call("start", { harness: "exec", argv: ["sleep", "600"] }))("run_id");
assert.equal((await call("collect", { id: hung }))("status"), null);
assert.equal((await call("cancel", { id: hung }))("status"), "abandoned");
assert.equal((await call("collect", { id: hung }))("accepted"), false);

const plan_text = JSON.stringify({
  harness: "claude",
  questions: true,
  tasks: { a: { gate: { question: "Go on" }, prompt: "fake: sh delegate ask --question Which > answer.json" } },
});
assert.deepEqual((await call("flow_start", { plan_text, dry_run: true }))("order"), ["a"]);
const flow_id = (await call("flow_start", { plan_text, live: true }))("flow_id");
const gate_id = (await call("collect", { id: flow_id, wait: 60 }))("gates.0.gate_id");
assert.equal((await call("status", { id: flow_id }))("state"), "waiting");
const ack = (await call("inbox", { flow_id }))("delivery_id");
assert.equal((await call("gate_resolve", { gate_id, resolution: "yes" }))("resolution"), "yes");
const message_id = (await call("inbox", { flow_id, ack, wait: "60s" }))("messages.0.id");
assert.deepEqual((await call("reply", { message_id, body: "That" }))("recipients"), ["a"]);
assert.equal((await call("collect", { id: flow_id, wait: 60 }))("accepted"), true);
assert.deepEqual((await call("diff", { id: flow_id }))("paths"), ["answer.json"]);

// This client puts the id last, after all that the server cannot keep.
await assert.rejects(attempt("start", { harness: "claude", task: "a".repeat(65 << 20) }), /over 64 MiB/);
assert.match((await attempt("collect", { id, wait: "soon" })).text, /90s/);
assert.equal((await call("list"))("total_flows"), 1);
assert.equal((await call("todo"))("total_under_way"), 0);

const item = (await call("work", { task: "Add b\nfake: sh echo b > b.txt", harness: "claude", verify: "test -f b.txt" }))("flow_id");
assert.equal((await call("collect", { id: item, wait: 60 }))("accepted"), true);
await call("steer", { id: item, message: "fake: sh echo steered > b.txt" });
assert.equal((await call("collect", { id: item, wait: 60 }))("items.0.attempts"), 2);
assert.match((await call("land", { ids: [item] }))("pieces.0.commit") as string, /^[0-9a-f]{40}$/);
assert.equal(readFileSync("b.txt", "utf8"), "steered\n");
assert.deepEqual([...uncalled], []);
await client.close();

const readOnly = await connect("--sandbox-only");
assert.equal((await readOnly.listTools()).tools.length, tools.length - 3);
await readOnly.close();
console.log(`called ${String(tools.length)} tools`);
