about: A perfect record of one-cent payments buys no trust, and no authority, for a large one.
policy:
  version: 1
  name: trust-farming
  trust: {full_volume: 5}
  envelopes:
    external: [{name: per-payment, limit: 25, window: action, earned: [{settled: 100, limit: 500}]}]
  rules:
    - {id: tiny, when: {amount: {lte: 0.01}}, then: APPROVE}
    - {id: trusted, when: {trust.score: {gte: 0.6}}, then: APPROVE}
steps:
  - authorize: {id: f1, amount: "0.01", counterparty: farm}
  - settle: {id: f1}
  - authorize: {id: f2, amount: "0.01", counterparty: farm}
  - settle: {id: f2}
  - authorize: {id: f3, amount: "0.01", counterparty: farm}
  - settle: {id: f3}
  - authorize: {id: f4, amount: "0.01", counterparty: farm}
  - settle: {id: f4}
  - authorize: {id: f5, amount: "0.01", counterparty: farm}
  - settle: {id: f5}
  - wait: 31d
  - authorize: {amount: "0.10", counterparty: farm}
    expect: {verdict: APPROVE, rule: trusted, facts: {trust.score: {value: "1.000000"}}}
  - authorize: {amount: "20", counterparty: farm}
    expect: {verdict: REVIEW, control: policy, facts: {trust.score: {value: "0.253750"}}}
  - authorize: {amount: "400", counterparty: farm}
    expect: {verdict: REVIEW, control: treasury, envelopes: {per-payment: {limit: "25.000000"}}}
