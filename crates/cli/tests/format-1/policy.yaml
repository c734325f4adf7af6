version: 1
name: format-1
timezone: Europe/Berlin
envelopes:
  external:
    - {name: total, limit: 30, window: lifetime}
    - {name: market, count: 100, window: 1h, per: agent, match: {resource: "/market/**"}}
sanctions: {counterparties: [bad-co]}
escalation: {timeout: 1ms}
rules:
  - {id: odd, when: {tool: odd}, then: ESCALATE}
  - {id: small, when: {amount: {lte: 5}}, then: APPROVE, constraints: {timeout_seconds: 60}}
