about: An id that is sent again holds nothing more, runs nothing twice and erases no spend.
policy:
  version: 1
  name: replayed-id
  envelopes: {external: [{name: total, limit: 10, window: lifetime}]}
  rules: [{id: small, when: {amount: {lte: 4}}, then: APPROVE}]
steps:
  - {authorize: {id: a, amount: "4", counterparty: acme}, expect: {proceed: true, repeat: false}}
  - {claim: {id: a}, expect: {proceed: true}}
  - {authorize: {id: a, amount: "4.00", counterparty: acme}, expect: {proceed: false, repeat: true}}
  - {claim: {id: a}, expect: {error: {code: wrong-state}}}
  - settle: {id: a}
  - {authorize: {id: a, amount: "4", counterparty: acme}, expect: {proceed: false, state: settled}}
  - {authorize: {id: a, amount: "4", counterparty: other}, expect: {error: {code: id-conflict}}}
  - {settle: {id: a, amount: "0"}, expect: {error: {code: wrong-state}}}
  - {void: {id: a}, expect: {error: {code: wrong-state}}}
  - {refund: {id: a, amount: "1", key: note-1}, times: 2, expect: {refunded: "1.000000"}}

  - {authorize: {id: b, amount: "5"}, expect: {state: pending}}
  - deny: {id: b, by: finance}
  - {authorize: {id: b, amount: "5"}, expect: {state: denied, proceed: false}}
  - {status: {}, expect: {envelopes: {total: {used: "3.000000"}}}}
