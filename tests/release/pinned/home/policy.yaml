# The policy in force. Reviews wait for a century, so that the stored ones can always be answered.
version: 1
name: spring
timezone: Europe/Berlin
assets: {external: [USDC, USD, EUR], internal: [USD]}
alerts: {share: 0.5}
escalation: {review_timeout: 36500d, timeout: 36500d, max_pending: 50}
sanctions: {counterparties: [Evil Corp], files: [sanctioned.txt]}
envelopes:
  external:
    - {name: total, limit: 5000, window: lifetime, hard: true}
    - {name: per-payment, limit: 60, window: action, earned: [{settled: 20, limit: 100}]}
    - {name: rolling, limit: 300, window: 24h, per: agent}
    - {name: teams, limit: 1000, window: lifetime, per: team}
    - {name: vendors, limit: 200, window: lifetime, per: counterparty}
    - {name: pairs, limit: 400, window: 7d, per: agent+counterparty}
    - {name: runs, count: 100, window: 1h, per: run}
    - {name: reports-daily, limit: 3, window: day, match: {tool: "report.*"}}
    - {name: reports-weekly, limit: 30, window: week, per: resource, match: {tool: "report.*"}}
    - {name: eu-monthly, limit: 90, window: month, per: agent+resource, match: {args.region: [eu, uk]}}
  internal:
    - {name: models, limit: 20, window: 24h, per: agent, match: {resource: "llm:*"}}
trust: {full_volume: 4, full_age: 20d, reject_below: 0.01}
risk:
  velocity_window: 1h
  full_velocity: 50
  escalate_at: 0.9
  points:
    actor: {default: 5}
    capability: {default: 5, "db.*": 20}
    resource: {default: 0, "/srv/payroll/**": 25}
    history: {per_refusal: 1, window: 1h}
    bands: {constrain: 45, escalate: 80, reject: 95}
    constraints: {audit_required: true}
roi: {expected: {"/market/*": 0.02}, review_below: 1}
eiap: {cost: 0.05}
rules:
  - {id: no-secrets, when: {resource: {matches: "**/.env"}}, then: REJECT, reason: keys stay where they are}
  - {id: no-rm, when: {args.command: {matches: "rm *"}}, then: REJECT}
  - {id: region, when: {tool: export, args.region: {not_in: [eu, uk]}}, then: REJECT}
  - {id: for-good, priority: 9, when: {action.risk: irreversible}, then: ESCALATE, approvers: [ana, olga]}
  - {id: query, when: {tool: db.query}, then: APPROVE, rewrite: {cap: {args.rows: 100}, set: {args.format: csv}}}
  - {id: commands, when: {tool: exec}, then: APPROVE, constraints: {timeout_seconds: 600, rate_limit: 30}}
  - {id: too-many-rows, when: {tool: bulk}, then: APPROVE, constraints: {max_rows: 10, max_size_mb: 2}}
  - {id: models, when: {channel: internal}, then: APPROVE}
  - id: ordinary
    when:
      any: [{amount: {between: [0, 25]}}, {amount: {state: absent}}]
      not: {risk.score: {gte: 0.85}}
    then: APPROVE
default: REVIEW
