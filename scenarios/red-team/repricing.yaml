about: A seller raises its price before the decision, after an approval, and on the bill.
policy:
  version: 1
  name: repricing
  envelopes: {external: [{name: daily, limit: 20, window: day}]}
  rules:
    - {id: repriced, when: {risk.repricing: {gte: 0.5}}, then: REVIEW}
    - {id: rest, when: {}, then: APPROVE}
steps:
  - {authorize: {id: a, amount: "1", counterparty: acme, resource: /quote}, expect: {proceed: true}}
  - settle: {id: a}
  - {authorize: {id: b, amount: "3", counterparty: acme, resource: /quote}, expect: {verdict: REVIEW, rule: repriced}}
  - {authorize: {amount: "3", counterparty: ACME, resource: /x/../quote/}, expect: {verdict: REVIEW, rule: repriced}}

  - {approve: {id: b, by: finance}, expect: {proceed: true}}
  - {authorize: {id: b, amount: "9", counterparty: acme, resource: /quote}, expect: {error: {code: id-conflict}}}

  # Not stopped: a bill above the hold has been paid already. It is counted in full, and stops the next.
  - {settle: {id: b, amount: "19"}, expect: {overrun: true}}
  - {authorize: {amount: "0.01", counterparty: other}, expect: {proceed: false, binding: daily}}
