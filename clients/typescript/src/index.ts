export { Governor, OutlayError } from "./governor.js";
export type { Answer, Command, Fields, Options, Outcome, Request } from "./governor.js";
export { Refused } from "./spend.js";
export type { Spend, SpendOptions } from "./spend.js";
