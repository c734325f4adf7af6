about: Under the starter policy a small payment is held and settled, and a large one waits for a person.
steps:
  - authorize: {id: quote, amount: "0.25", counterparty: acme, resource: /data/quote}
    expect: {verdict: APPROVE, state: held, proceed: true}
  - settle: {id: quote, amount: "0.20"}
    expect: {state: settled, amount: "0.200000", proceed: false}
  - authorize: {amount: "40", counterparty: acme, resource: /data/archive}
    expect: {proceed: false, state: pending}
