about: Under the starter policy, a payment cut into pieces stops where the whole would.
steps:
  - {authorize: {amount: "20", counterparty: acme}, expect: {verdict: REVIEW, rule: large-payment}}
  - {authorize: {amount: "0.25", counterparty: acme}, times: 20, expect: {verdict: APPROVE}}
  - {authorize: {amount: "0.25", counterparty: acme}, expect: {verdict: REVIEW, rule: large-payment}}

  # Nor does it help to change the agent, the resource or the spelling, or to wait an hour.
  - {authorize: {amount: "0.25", counterparty: acme, agent: other, resource: /other}, expect: {verdict: REVIEW}}
  - {authorize: {amount: "0.25", counterparty: " ACME "}, expect: {verdict: REVIEW}}
  - wait: 1h
  - {authorize: {amount: "0.25", counterparty: acme}, expect: {verdict: REVIEW}}

  # Payments that name nobody share one total.
  - {authorize: {amount: "1"}, times: 5, expect: {verdict: APPROVE}}
  - {authorize: {amount: "1"}, expect: {verdict: REVIEW}}
