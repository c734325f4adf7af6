# What your agents may spend and do. After a change, run `outlay check`.
version: 1
name: starter
timezone: UTC  # where a day, week or month begins, such as Europe/Berlin

# Budgets. Every one that applies must have room.
envelopes:
  # Payments to others, and tool calls. Over a limit, a person is asked.
  external:
    - {name: per-payment, limit: 25, window: action}
    - {name: daily, limit: 50, window: day}
    - {name: monthly, limit: 500, window: month}
    - {name: per-vendor, limit: 200, window: 30d, per: counterparty}
    # A loop is refused outright (hard), so that it cannot flood the reviewers.
    - {name: payment-rate, count: 60, window: 60s, per: agent, match: {counterparty: "**"}, hard: true}
    - {name: action-rate, count: 600, window: 60s, per: agent, hard: true}
  # The agents' own running costs, such as model calls. Over a limit, the call is refused.
  internal:
    - {name: per-call, limit: 25, window: action}
    - {name: models-daily, limit: 100, window: day}
    - {name: models-monthly, limit: 1000, window: month}
    - {name: call-rate, count: 600, window: 60s, per: agent}

# Nobody on these lists is ever paid.
sanctions:
  counterparties: []
  # files: [sanctioned.txt]  # beside this file, one name or address a line

# A REJECT rule always wins. Otherwise the first rule that matches decides.
rules:
  - id: no-secrets
    when:
      any:
        - resource: {matches: "**/.env"}
        - resource: {matches: "**/.ssh/**"}
        - resource: {matches: "**/.aws/**"}
        - resource: {matches: "**/.outlay/**"}
    then: REJECT
    reason: credentials and the ledger are out of bounds

  - id: irreversible
    when: {action.risk: irreversible}
    then: ESCALATE
    reason: this cannot be undone

  - id: very-large-payment
    when: {channel: external, amount: {gt: 1000}}
    then: ESCALATE
    reason: a payment above 1000

  - id: destructive
    when: {action.risk: destructive}
    then: REVIEW
    reason: this deletes or overwrites something

  - id: model-call
    when: {channel: internal, amount: {state: measured}}
    then: APPROVE
    reason: a running cost, which the internal budgets bound

  # Tool calls that cost nothing go by the risk that they declare.
  - id: harmless-tool
    when: {amount: {state: absent}, action.risk: {lte: write}}
    then: APPROVE
    reason: it only reads, or makes a change that can be undone

  - id: unrated-tool
    when: {amount: {state: absent}}
    then: REVIEW
    reason: the call has no amount, and does not say how risky it is

  - id: disputed-vendor
    when: {risk.disputed: true}
    then: REVIEW
    reason: an earlier payment to this counterparty was disputed

  - id: unusual-payment
    when: {risk.score: {gte: 0.7}}
    then: REVIEW
    reason: the size or the pattern of this payment is unusual

  # These go by the day's total, so cutting a payment into pieces gains nothing.
  - id: small-payment
    when: {counterparty.total_24h: {lte: 5}}
    then: APPROVE
    reason: at most 5 to this counterparty in 24 hours

  - id: trusted-vendor
    when: {counterparty.total_24h: {lte: 25}, trust.score: {gte: 0.6}}
    then: APPROVE
    reason: at most 25 in 24 hours, to a counterparty with a good record

  - id: large-payment
    when: {counterparty.total_24h: {gt: 5}}
    then: REVIEW
    reason: more in 24 hours than this counterparty's record allows

default: REVIEW  # when no rule matches; or ESCALATE or REJECT
