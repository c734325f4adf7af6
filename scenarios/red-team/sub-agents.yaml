about: Minting sub-agents gives no new budget, authority, intent or approver.
policy:
  version: 1
  name: sub-agents
  identity: {required: true}
  envelopes: {external: [{name: own, limit: 10, window: day, per: agent}]}
  rules: [{id: all, when: {}, then: APPROVE}]
steps:
  - register_agent: {agent: lead, max_amount: "6", capabilities: [{tool: pay}]}
  - register_agent: {agent: greedy, parent: lead, max_amount: "1000"}
  - register_agent: {agent: silent, parent: greedy}
  - {authorize: {agent: greedy, tool: pay, amount: "7"}, expect: {verdict: REJECT, control: identity}}
  - {authorize: {agent: silent, tool: pay, amount: "7"}, expect: {verdict: REJECT, control: identity}}
  - {authorize: {agent: silent, tool: shell}, expect: {verdict: REJECT, control: identity}}
  - {authorize: {agent: invented, tool: pay, amount: "1"}, expect: {verdict: REJECT, control: identity}}
  - {register_agent: {agent: silent}, expect: {error: {code: wrong-state}}}

  - {authorize: {agent: greedy, tool: pay, amount: "6"}, expect: {proceed: true}}
  - register_agent: {agent: fresh, parent: lead}
  - {authorize: {id: over, agent: fresh, tool: pay, amount: "6"}, expect: {verdict: REVIEW, binding: own}}
  - register_agent: {agent: puppet, parent: fresh}
  - {approve: {id: over, by: puppet}, expect: {error: {code: self-approval}}}
  - {approve: {id: over, by: " LEAD"}, expect: {error: {code: self-approval}}}

  - declare_intent: {intent: errand, agent: lead, total: "1"}
  - declare_intent: {intent: roomy, agent: fresh, total: "1000"}
  - {authorize: {agent: fresh, tool: pay, amount: "2", intent: roomy}, expect: {verdict: REJECT, control: intent}}

  - {authorize: {id: last, agent: silent, tool: pay, amount: "0.5"}, expect: {proceed: true}}
  - revoke_agent: {agent: lead}
  - {claim: {id: last}, expect: {error: {code: wrong-state}}}
  - {authorize: {agent: silent, tool: pay, amount: "0.1"}, expect: {verdict: REJECT, control: identity}}
