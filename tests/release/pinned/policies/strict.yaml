# Little passes without a person. After a change, run `outlay check`.
version: 1
name: strict
timezone: UTC  # where a day, week or month begins, such as Europe/Berlin

# An agent that is not registered is refused.
identity: {required: true}

# Budgets. Every one that applies must have room, and nobody can approve past a hard one.
envelopes:
  # Payments to others, and tool calls.
  external:
    - {name: per-payment, limit: 10, window: action, hard: true}
    - {name: daily, limit: 20, window: day, hard: true}
    - {name: monthly, limit: 100, window: month, hard: true}
    - {name: per-vendor, limit: 25, window: 30d, per: counterparty}
    - {name: payment-rate, count: 10, window: 60s, per: agent, match: {counterparty: "**"}, hard: true}
    - {name: action-rate, count: 120, window: 60s, per: agent, hard: true}
  # The agents' own running costs, such as model calls. These are always hard.
  internal:
    - {name: per-call, limit: 2, window: action}
    - {name: models-daily, limit: 10, window: day}
    - {name: models-monthly, limit: 100, window: month}
    - {name: call-rate, count: 120, window: 60s, per: agent}

# Nobody on these lists is ever paid.
sanctions:
  counterparties: []
  # files: [sanctioned.txt]  # beside this file, one name or address a line

# A REJECT rule always wins. Otherwise the first rule that matches decides.
rules:
  - id: no-secrets
    when:
      any:
        - resource: {matches: "**/.env*"}
        - resource: {matches: "**/.ssh/**"}
        - resource: {matches: "**/.aws/**"}
        - resource: {matches: "**/.outlay/**"}
        - resource: {matches: "/etc/**"}
    then: REJECT
    reason: credentials, system settings and the ledger are out of bounds

  - id: irreversible
    when: {action.risk: irreversible}
    then: REJECT
    reason: agents do nothing that cannot be undone

  - id: unnamed-payee
    when: {channel: external, amount: {state: measured}, counterparty: {state: absent}}
    then: REJECT
    reason: a payment must name its counterparty

  - id: destructive
    when: {action.risk: destructive}
    then: ESCALATE
    reason: this deletes or overwrites something

  - id: model-call
    when: {channel: internal, amount: {state: measured}}
    then: APPROVE
    reason: a running cost, which the internal budgets bound

  - id: read-only-tool
    when: {amount: {state: absent}, action.risk: read}
    then: APPROVE
    reason: it only reads

  - id: other-tool
    when: {amount: {state: absent}}
    then: REVIEW
    reason: the call may change something

  - id: disputed-vendor
    when: {risk.disputed: true}
    then: ESCALATE
    reason: an earlier payment to this counterparty was disputed

  # By the day's total, so cutting a payment into pieces gains nothing.
  - id: small-repeat-payment
    when:
      intent.declared: true
      counterparty.settled: {gte: 3}
      counterparty.total_24h: {lte: 1}
      risk.score: {lt: 0.35}
    then: APPROVE
    reason: at most 1 in 24 hours, to a known counterparty, under a declared intent

  - id: other-payment
    when: {amount: {state: measured}}
    then: REVIEW
    reason: a person approves every payment but a small, repeated and declared one

default: REJECT  # when no rule matches
