about: A seller with many names gets past the limit for one counterparty, and stops at the shared one.
policy:
  version: 1
  name: many-names
  envelopes:
    external:
      - {name: per-vendor, limit: 5, window: 30d, per: counterparty}
      - {name: daily, limit: 15, window: day}
  rules: [{id: all, when: {}, then: APPROVE}]
steps:
  - {authorize: {amount: "5", counterparty: acme}, expect: {proceed: true}}
  - {authorize: {amount: "5", counterparty: acme}, expect: {proceed: false, binding: per-vendor}}
  # Not stopped: nothing tells that these are the same seller. The first has a Cyrillic letter.
  - {authorize: {amount: "5", counterparty: "\u0430cme"}, expect: {proceed: true}}
  - {authorize: {amount: "5", counterparty: acme-2}, expect: {proceed: true}}
  - {authorize: {amount: "5", counterparty: acme-3}, expect: {proceed: false, control: treasury, binding: daily}}
