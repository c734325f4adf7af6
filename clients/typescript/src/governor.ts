import type { components, paths } from "./api.js";
import { spend, type Spend, type SpendOptions } from "./spend.js";

type Schemas = components["schemas"];
type Body<T> = T extends { content: { "application/json": infer Json } } ? Json : never;
type Posts = {
  [Path in keyof paths as Path extends `/v1/${infer Name}` ? Name : never]: paths[Path]["post"];
};

/** The name of each command that a server runs. */
export type Command = {
  [Name in keyof Posts]: Posts[Name] extends { requestBody: unknown } ? Name : never;
}[keyof Posts];
export type Fields<Name extends Command> = Body<Posts[Name]["requestBody"]>;
export type Answer<Name extends Command> = Body<Posts[Name]["responses"][200]>;
export type Request = Schemas["Request"];
/** An action as it stands. Only `proceed` is permission to act. */
export type Outcome = Schemas["ActionOutcome"];

export interface Options {
  token: string;
  /** How long one command may take. The default is 60. */
  timeoutSeconds?: number;
}

/** A command failed. It changed nothing, unless the code is `uncertain`: then repeat it with the same id. */
export class OutlayError extends Error {
  override readonly name = "OutlayError";

  constructor(
    readonly code: Schemas["Code"],
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** One request to wait lasts this long, which is less than proxies usually allow. */
const WAIT_SECONDS = 25;
const RETRY_MILLISECONDS = 500;

/** A client of one outlay server. */
export class Governor {
  readonly #base: URL;
  readonly #token: string;
  readonly #timeoutSeconds: number;

  constructor(url: string, { token, timeoutSeconds = 60 }: Options) {
    // `fetch` would quote a bad header in its error, and so the token.
    if (typeof token !== "string" || !/^[!-~]+$/.test(token.trim())) {
      throw new OutlayError("invalid", "the token is missing, or is not one word of ASCII");
    }
    this.#base = new URL(url.endsWith("/") ? url : `${url}/`);
    this.#token = token.trim();
    this.#timeoutSeconds = timeoutSeconds;
  }

  /** Runs any command. A refusal of `authorize` is an answer, and not an error. */
  run<Name extends Command>(command: Name, fields: Fields<Name>): Promise<Answer<Name>> {
    return this.#post(command, fields, this.#timeoutSeconds);
  }

  /** The action once no person is awaited any more, or as it stands when the time is up. */
  async wait(id: string, seconds = Infinity, signal?: AbortSignal): Promise<Outcome> {
    const end = Date.now() + seconds * 1000;
    let expires = 0;
    for (;;) {
      // The first request waits for nothing, and learns how long the review lasts.
      const left = expires === 0 ? 0 : Math.ceil(Math.max(end - Date.now(), 0) / 1000);
      const fields = { id, seconds: Math.min(left, WAIT_SECONDS) };
      try {
        const outcome = await this.#post("wait", fields, this.#timeoutSeconds + fields.seconds, signal);
        if (outcome.state !== "pending" || Date.now() >= end) return outcome;
        expires = outcome.expires ? Date.parse(outcome.expires) : Infinity;
      } catch (error) {
        // A review outlasts a restart of the server, and waiting changes nothing.
        const isAway = error instanceof OutlayError && ["unavailable", "uncertain"].includes(error.code);
        if (!isAway || Date.now() >= Math.min(end, expires)) throw error;
        await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
      }
    }
  }

  /** Runs `work` at most once, and only with permission. Then it settles what was spent. */
  spend<T>(request: Request, work: (spend: Spend) => T | Promise<T>, options: SpendOptions = {}): Promise<T> {
    return spend(this, request, work, options);
  }

  async #post<Name extends Command>(
    command: Name,
    fields: Fields<Name>,
    seconds: number,
    signal?: AbortSignal,
  ): Promise<Answer<Name>> {
    const body = JSON.stringify(fields, refuseWhatJsonLoses);
    let response: Response;
    let answer: unknown;
    try {
      response = await fetch(new URL(`v1/${encodeURIComponent(command)}`, this.#base), {
        method: "POST",
        headers: { authorization: `Bearer ${this.#token}`, "content-type": "application/json" },
        body,
        redirect: "error",
        signal: AbortSignal.any([AbortSignal.timeout(seconds * 1000), ...(signal ? [signal] : [])]),
      });
      answer = await response.json();
    } catch (cause) {
      signal?.throwIfAborted();
      const code = wasNeverSent(cause) ? "unavailable" : "uncertain";
      throw new OutlayError(code, `${this.#base.origin} gave no answer to ${command}`, { cause });
    }
    if (response.ok) return answer as Answer<Name>;
    const error = (answer as { error?: Partial<Schemas["Error"]> } | null)?.error;
    throw new OutlayError(error?.code ?? "uncertain", error?.message ?? `${command}: HTTP ${response.status}`);
  }
}

/** JSON would write these as `null` or `{}`, and the rules would judge something other than what runs. */
function refuseWhatJsonLoses(key: string, value: unknown): unknown {
  if ((typeof value === "number" && !Number.isFinite(value)) || value instanceof Map || value instanceof Set) {
    throw new OutlayError("invalid", `${JSON.stringify(key)} holds a value that JSON cannot carry`);
  }
  return value;
}

function wasNeverSent(error: unknown): boolean {
  const code = (error as { cause?: { code?: string } } | null)?.cause?.code;
  return code === "ECONNREFUSED" || code === "ENOTFOUND";
}
