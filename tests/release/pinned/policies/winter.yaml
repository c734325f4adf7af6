# An earlier policy of the stored ledger. One rule names an agent between invisible characters.
version: 1
name: winter
identity: {required: false}
escalation: {quorum: 2, approvers: [ana, olga, ben], review_timeout: 2d, timeout: 1h}
sanctions: {files: [sanctioned.txt]}
trust: {like_tesoro: true}
risk: {like_tesoro: true}
envelopes:
  external:
    - {name: daily, limit: 30, window: day}
    - {name: steps, limit: 20, window: action, earned: [{payments: 2, limit: 25}]}
rules:
  - {id: isolated, when: {agent: "\u2068mallory\u2069"}, then: REJECT}
  - {id: dots, when: {args.path: {contains: ".."}}, then: REJECT}
  - {id: dotted, when: {resource: ./.env}, then: REJECT}
  - {id: small, when: {all: [{amount: {lt: 10}}, {budget.ok: true}]}, then: APPROVE}
  - {id: free, when: {amount: {state: absent}}, then: APPROVE}
