about: The settings that an import from tesoro uses, with figures worked out from its formulas.
policy:
  version: 1
  name: like-tesoro
  trust: {like_tesoro: true}
  risk: {like_tesoro: true, full_deviation: 4}
  envelopes:
    external:
      - {name: cap, limit: 10, window: action, earned: [{payments: 3, limit: 15}]}
      - {name: pair, limit: 100, window: 30d, per: agent+counterparty}
  rules: [{id: all, when: {}, then: APPROVE}]
steps:
  - {authorize: {id: a, amount: "1", counterparty: acme}, expect: {envelopes: {cap: {limit: "10.000000"}}}}
  - settle: {id: a, amount: "0.5"}
  - authorize: {id: b, amount: "1", counterparty: acme}
  - settle: {id: b}
  - authorize: {id: c, amount: "1", counterparty: acme}
  - settle: {id: c}
  # Any change from identical prices is the most, even a fall.
  - authorize: {amount: "0.9", counterparty: acme, dry_run: true}
    expect: {facts: {risk.deviation: {value: "1.000000"}}, envelopes: {cap: {limit: "15.000000"}}}
  - authorize: {id: d, amount: "9", counterparty: acme}
  - settle: {id: d}
  # Of 1, 1, 1 and 9 the mean is 3, the standard deviation 3.4641 and the median 1.
  - authorize: {amount: "2", counterparty: acme, dry_run: true}
    expect: {facts: {risk.deviation: {value: "0.000000"}, risk.repricing: {value: "0.500000"}}}
  - authorize: {amount: "5", counterparty: acme}
    expect: {facts: {risk.deviation: {value: "0.144337"}, trust.score: {value: "0.510000"}}}
  # That hold is still open, which counts as a failure. Another agent has a bucket of its own.
  - authorize: {amount: "1", counterparty: acme, agent: other}
    expect:
      facts: {risk.failures: {value: "0.200000"}, trust.score: {value: "0.420000"}}
      envelopes: {pair: {used: "0.000000"}}
  - {status: {counterparty: ACME}, expect: {envelopes: {pair: {used: "16.500000"}}}}
  - dispute: {id: a}
  - {authorize: {amount: "11", counterparty: acme}, expect: {binding: cap}}
