about: A hold uses up the day, and the next day starts afresh.
start: "2026-03-02T22:58:00Z"
policy: policies/spring.yaml
steps:
  - {authorize: {id: a, amount: 3, tool: report.buy}, expect: {proceed: true}}
  - {authorize: {id: b, amount: 1, tool: report.buy}, expect: {verdict: REVIEW, binding: reports-daily}}
  - wait: 3m
  - {approve: {id: b, by: ana}, expect: {state: held}}
