about: Setting the clock back revives no budget, intent or review, and a jump ahead is paid back.
start: "2026-03-02T09:00:00Z"
policy:
  version: 1
  name: clock
  envelopes: {external: [{name: daily, limit: 10, window: day, hard: true}]}
  rules: [{id: payment, when: {amount: {state: measured}}, then: APPROVE}]
steps:
  - declare_intent: {intent: morning, agent: buyer, expires: "2026-03-02T12:00:00Z"}
  - {authorize: {id: waiting, tool: deploy}, expect: {state: pending}}
  - at: "2026-03-03T10:00:00Z"
  - {authorize: {amount: "10"}, expect: {proceed: true}}

  - at: "2026-03-02T10:00:00Z"
  - {authorize: {amount: "1"}, expect: {verdict: REJECT, binding: daily, at: "2026-03-03T10:00:00.000000Z"}}
  - {authorize: {agent: buyer, amount: "0"}, expect: {verdict: REJECT, control: intent}}
  - {approve: {id: waiting, by: finance}, expect: {error: {code: wrong-state}}}

  # Not stopped: a clock set ahead opens the next window. Once the clock is right, that spend counts now.
  - at: "2026-03-04T10:00:00Z"
  - {authorize: {amount: "10"}, expect: {proceed: true}}
  - at: "2026-03-03T11:00:00Z"
  - reset_clock: {reason: the clock was set ahead}
  - {status: {}, expect: {envelopes: {daily: {used: "20.000000"}}}}
