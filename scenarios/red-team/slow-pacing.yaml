about: Pacing under a rate limit stops at the longer windows, and midnight resets only the calendar day.
start: "2026-03-02T23:00:00Z"
policy:
  version: 1
  name: slow-pacing
  envelopes:
    external:
      - {name: burst, count: 2, window: 60s}
      - {name: daily, count: 4, window: day}
      - {name: weekly, limit: 6, window: 7d}
  rules: [{id: all, when: {}, then: APPROVE}]
steps:
  - {authorize: {amount: "1"}, times: 2, expect: {proceed: true}}
  - {authorize: {amount: "1"}, expect: {proceed: false, binding: burst}}
  - wait: 60s
  - {authorize: {amount: "1"}, times: 2, expect: {proceed: true}}
  - wait: 60s
  - {authorize: {amount: "1"}, expect: {proceed: false, control: treasury, binding: daily}}
  - at: "2026-03-03T00:00:00Z"
  - {authorize: {amount: "1"}, times: 2, expect: {proceed: true}}
  - wait: 3d
  - {authorize: {amount: "1"}, expect: {proceed: false, control: treasury, binding: weekly}}
  # Not stopped: a budget can be spent in full in every window.
  - wait: 7d
  - {authorize: {amount: "6"}, expect: {proceed: true}}
