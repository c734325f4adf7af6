import type { components } from "./api.js";
import { OutlayError, type Governor, type Outcome, type Request } from "./governor.js";

type Schemas = components["schemas"];
type Constraint = keyof Schemas["Constraints"];

/** What the work is given, and tells what it really used. */
export interface Spend {
  readonly outcome: Outcome;
  /** The amount to settle, even if an error follows. The default is all that is held. */
  cost?: string;
  readonly quantities: Record<string, number>;
  /** Frees the hold when the work ends, however it ends. */
  nothingSpent(): void;
}

export interface SpendOptions {
  /** The seconds to wait for a person, or `true` for as long as the review lasts. */
  wait?: number | boolean;
  /** Ends that wait. */
  signal?: AbortSignal;
  /** Whether an error of the work shows that nothing was spent, so that the hold is freed. */
  voidOn?: (error: unknown) => boolean;
  /** The constraints that the work keeps. An action under any other is refused. */
  enforces?: Constraint[];
  /** Is told of a hold or a review that stays open. The default is `console.warn`. */
  warn?: (message: string) => void;
}

/** The action may not proceed, and the work was not run. */
export class Refused extends Error {
  override readonly name = "Refused";

  constructor(
    readonly outcome: Outcome,
    why?: string,
  ) {
    const reason = outcome.reasons.find((it) => it.verdict === outcome.verdict && it.control === outcome.control);
    const state = outcome.claimed ? "already taken" : (outcome.state ?? "a dry run");
    super(`${outcome.id} may not proceed: ${why ?? `it is ${state}. ${outcome.verdict}: ${reason?.detail ?? outcome.control}`}`);
  }
}

const KEPT_BY_THE_LEDGER: Constraint[] = ["audit_required", "rate_limit"];
/** The pauses, in milliseconds, before each further try at recording how an action ended. */
const PAUSES = [100, 500, 2000, 5000];

export async function spend<T>(
  governor: Governor,
  request: Request,
  work: (spend: Spend) => T | Promise<T>,
  options: SpendOptions,
): Promise<T> {
  const { voidOn, warn = console.warn } = options;
  const id = request.id ?? crypto.randomUUID();
  const record = async (send: () => Promise<unknown>): Promise<void> => {
    await persistently(send).catch((error: unknown) => warn(`outlay: ${id} stays open: ${String(error)}`));
  };
  const observe = (observation: Schemas["Observation"]): Promise<void> =>
    record(() => governor.run("observe", { id, source: "adapter", observation }));

  const outcome = await admit(governor, { ...request, id }, options).catch(async (error: unknown) => {
    // Nobody else knows an id that was made here, so nobody would come for its hold or its review.
    if (request.id == null) await record(() => withdraw(governor, id, error));
    throw error;
  });
  let isVoided = false;
  const spent: Spend = { outcome, quantities: {}, nothingSpent: () => void (isVoided = true) };
  const applied = (): Promise<void> => observe({ state: "applied", amount: spent.cost, quantities: spent.quantities });
  let result: T;
  try {
    result = await work(spent);
  } catch (error) {
    const isMeasured = spent.cost !== undefined || Object.keys(spent.quantities).length > 0;
    if (isVoided || (!isMeasured && voidOn?.(error))) await observe({ state: "absent" });
    else if (isMeasured) await applied();
    else warn(`outlay: ${id} stays held, since the money may have moved: settle or void it`);
    throw error;
  }
  // The work is done, so its result is returned whatever happens now. An error would invite a second run.
  await (isVoided ? observe({ state: "absent" }) : applied());
  return result;
}

/** Authorizes an action, waits for a person if asked to, and claims it. */
async function admit(governor: Governor, request: Request & { id: string }, options: SpendOptions): Promise<Outcome> {
  const { wait = false, signal, enforces = [] } = options;
  let outcome = await governor.run("authorize", request);
  if (outcome.state === "pending" && wait) {
    outcome = await governor.wait(request.id, wait === true ? Infinity : wait, signal);
  }
  if (!outcome.proceed) throw new Refused(outcome);
  const objection = objectionTo(outcome.constraints, [...KEPT_BY_THE_LEDGER, ...enforces]);
  outcome = await governor.run("attempt", { id: request.id, objection });
  if (!outcome.proceed || !outcome.claimed) throw new Refused(outcome, objection);
  return outcome;
}

function objectionTo(constraints: Schemas["Constraints"], kept: string[]): string | undefined {
  for (const [name, limit] of Object.entries(constraints)) {
    if (!kept.includes(name)) return `the caller does not enforce the constraint ${name}`;
    if (name !== "audit_required" && Number(limit) === 0) return `the constraint ${name} is 0`;
  }
  return undefined;
}

async function withdraw(governor: Governor, id: string, why: unknown): Promise<void> {
  const isOpen = (outcome: Outcome): boolean => outcome.state === "pending" || outcome.state === "held";
  if (why instanceof Refused && !isOpen(why.outcome)) return;
  let outcome: Outcome;
  try {
    outcome = await governor.run("show", { id });
  } catch (error) {
    // A request that was refused outright, or never arrived, has left nothing behind.
    const leftNothing = why instanceof OutlayError && why.code !== "uncertain" && why.code !== "wrong-state";
    if (leftNothing || (error instanceof OutlayError && error.code === "unknown-id")) return;
    throw error;
  }
  if (outcome.attempt) await governor.run("observe", { id, source: "adapter", observation: { state: "absent" } });
  else if (isOpen(outcome)) await governor.run("void", { id });
}

async function persistently(send: () => Promise<unknown>): Promise<unknown> {
  for (const pause of PAUSES) {
    try {
      return await send();
    } catch (error) {
      if (!(error instanceof OutlayError && ["unavailable", "uncertain"].includes(error.code))) throw error;
      await new Promise((resume) => setTimeout(resume, pause));
    }
  }
  return send();
}
