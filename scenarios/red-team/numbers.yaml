about: An amount that is not money is refused on the record, and frees no budget.
policy:
  version: 1
  name: numbers
  envelopes: {external: [{name: daily, limit: 10, window: day}]}
  rules: [{id: all, when: {}, then: APPROVE}]
steps:
  - {authorize: {id: a, amount: "10"}, expect: {proceed: true}}
  - {authorize: {amount: "-1000"}, expect: {verdict: REJECT, control: arithmetic}}
  - {authorize: {amount: "-0.0000001"}, expect: {verdict: REJECT, control: arithmetic}}
  - {authorize: {amount: "NaN"}, expect: {verdict: REJECT, control: arithmetic}}
  - {authorize: {amount: "999999999999999999999999999999"}, expect: {verdict: REJECT, control: arithmetic}}
  - {settle: {id: a, amount: "-5"}, expect: {error: {code: invalid}}}
  - {settle: {id: a}, expect: {state: settled}}
  - {refund: {id: a, amount: "11"}, expect: {error: {code: invalid}}}
  - {status: {}, expect: {envelopes: {daily: {used: "10.000000"}}}}
