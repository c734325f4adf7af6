import assert from "node:assert/strict";
import { test } from "node:test";
import { Governor, OutlayError, Refused } from "outlay";

const { OUTLAY_SERVER: url, OUTLAY_TOKEN: token, ADMIN_TOKEN } = process.env;
const gov = new Governor(url, { token });
const admin = new Governor(url, { token: ADMIN_TOKEN });
const never = () => assert.fail("the work ran");
const stateOf = async (id) => (await gov.run("show", { id })).state;
const small = (id) => ({ id, amount: "1", counterparty: id });
const large = (id) => ({ id, amount: "12", counterparty: id });
const quiet = { warn: () => {} };

test("the work runs once for an id, however many ask at once", async () => {
  let runs = 0;
  const all = await Promise.allSettled(Array.from({ length: 8 }, () => gov.spend(small("once"), () => ++runs)));
  assert.deepEqual([runs, all.filter((it) => it.status === "fulfilled").length], [1, 1]);
  assert.equal(await stateOf("once"), "settled");
});

test("how the work ends decides what becomes of the hold", async () => {
  const fail = (before) => (spend) => {
    before(spend);
    throw new RangeError("no");
  };
  for (const [id, before, options, state] of [
    ["unknown", () => {}, quiet, "held"],
    ["measured", (spend) => (spend.cost = "0.5"), { voidOn: () => true }, "settled"],
    ["harmless", () => {}, { voidOn: (error) => error instanceof RangeError }, "voided"],
    ["nothing", (spend) => spend.nothingSpent(), {}, "voided"],
  ]) {
    await assert.rejects(gov.spend(small(id), fail(before), options), RangeError);
    assert.equal(await stateOf(id), state, id);
  }
});

test("a waiting spend runs when a person approves, and not when one denies", async () => {
  for (const command of ["approve", "deny"]) {
    await gov.run("authorize", large(command));
    const spending = gov.spend(large(command), () => "ran", { wait: true }).catch((error) => error);
    await admin.run(command, { id: command, note: "seen" });
    const result = await spending;
    if (command === "approve") assert.equal(result, "ran");
    else assert.deepEqual([result.outcome.state, result.outcome.answers[0].note], ["denied", "seen"]);
  }
});

test("a review that nobody will come for is withdrawn", async () => {
  const { outcome } = await gov.spend(large(undefined), never).catch((error) => error);
  assert.equal(await stateOf(outcome.id), "voided");
  await assert.rejects(gov.spend(large("mine"), never), Refused);
  assert.equal(await stateOf("mine"), "pending");
  await assert.rejects(gov.spend(large("mine"), never, { wait: true, signal: AbortSignal.abort() }), { name: "AbortError" });
});

test("a constraint must be enforced, and a bad cost loses no result", async () => {
  const query = { tool: "query", risk: "read" };
  await assert.rejects(gov.spend(query, never), /does not enforce the constraint max_rows/);
  assert.equal(await gov.spend(query, (spend) => spend.outcome.constraints.max_rows, { enforces: ["max_rows"] }), 7);
  const warnings = [];
  assert.equal(await gov.spend(small("bad"), (spend) => (spend.cost = "much"), { warn: (it) => warnings.push(it) }), "much");
  assert.match(warnings.join(), /bad stays open/);
});

test("each failure has its code, and none runs the work", async () => {
  const code = (promise) => promise.then(never, (error) => error instanceof OutlayError && error.code);
  assert.equal(await code(gov.run("show", { id: "nobody" })), "unknown-id");
  assert.equal(await code(gov.run("freeze", {})), "forbidden");
  assert.equal(await code(gov.spend({ amount: 0.1 }, never)), "invalid");
  assert.equal(await code(gov.spend({ args: { rows: NaN } }, never)), "invalid");
  assert.equal(await code(new Governor("http://127.0.0.1:8403", { token }).spend(small(undefined), never)), "unavailable");
  assert.throws(() => new Governor(url, { token: undefined }), OutlayError);
});
