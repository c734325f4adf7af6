# Converted by `outlay import tesoro`. After a change, run `outlay check`.
# Rolling windows are a millisecond longer, because tesoro's include their first instant.
version: 1
name: default
envelopes:
  external:
    - {name: per_transaction, limit: 10, window: action, earned: [{payments: 10, limit: 15}, {payments: 50, limit: 20}, {payments: 200, limit: 30}]}
    - {name: balance, limit: 490, window: month, per: agent, hard: true}
    - {name: daily, limit: 50, window: day, per: agent}
    - {name: monthly, limit: 300, window: month, per: agent}
    - {name: per_vendor, limit: 100, window: "2592000001ms", per: agent+counterparty}
    - {name: per_resource, limit: 50, window: "2592000001ms", per: agent+resource}
    - {name: velocity_60s, count: 10, window: "60001ms", per: agent}
    - {name: velocity_1h, count: 100, window: "3600001ms", per: agent}
    - {name: actions_per_day, count: 500, window: day, per: agent}
    - {name: actions_per_month, count: 10000, window: month, per: agent}
  internal:
    - {name: per_transaction, limit: 0.04, window: action}
    - {name: balance, limit: 0.24, window: month, per: agent, hard: true}
    - {name: daily, limit: 0.15, window: day, per: agent}
    - {name: monthly, limit: 0.25, window: month, per: agent}
    - {name: per_vendor, limit: 0.25, window: "2592000001ms", per: agent+counterparty}
    - {name: per_resource, limit: 0.2, window: "2592000001ms", per: agent+resource}
    - {name: velocity_60s, count: 3, window: "60001ms", per: agent}
    - {name: velocity_1h, count: 30, window: "3600001ms", per: agent}
    - {name: actions_per_day, count: 60, window: day, per: agent}
    - {name: actions_per_month, count: 500, window: month, per: agent}
sanctions:
  counterparties: []
trust:
  age_steps: 30
  cold_start: 0.25
  dispute_penalty: 0.6
  full_age: "720h"
  full_volume: 20
  like_tesoro: true
  weights: {age: 0.25, success: 0.45, volume: 0.3}
risk:
  dispute_floor: 0.6
  full_deviation: 4
  full_repricing: 3
  full_size: 1000
  like_tesoro: true
  weights: {deviation: 0.2, failures: 0.1, novelty: 0.2, repricing: 0.1, size: 0.25, velocity: 0.15}
roi:
  expected: {"/market/ohlcv/AAPL": 0.01, "/market/ohlcv/BTC-USD": 0.01, "/market/ohlcv/ETH-USD": 0.01, "/market/ohlcv/TSLA": 0.01, "/market/ohlcv/USDC-USD": 0.01, "/market/signal": 0.05, "/market/snapshot": 0.02}
eiap:
  cost: 0.004
  max_chance: 0.05
  min_chance: 0.01
rules:
  - id: internal-approve-within-budget/high-risk
    when: {budget.ok: true, channel: internal, risk.score: {gte: 0.6}}
    then: ESCALATE
    reason: "a high risk score turns this approval into an escalation"
  - id: internal-approve-within-budget
    when: {budget.ok: true, channel: internal}
    then: APPROVE
    reason: "token budget available for this run"
  - id: internal-reject-over-budget
    when: {budget.ok: false, channel: internal}
    then: REJECT
    reason: "token budget exhausted -- the run must not start"
  - id: review-budget-exhausted
    when: {budget.ok: false}
    then: REVIEW
    reason: "outside a budget envelope"
  - id: escalate-high-risk
    when: {risk.score: {gte: 0.6}}
    then: ESCALATE
    reason: "risk score above tolerance"
  - id: review-untrusted-vendor-nontrivial
    when: {amount: {gte: 1}, trust.score: {lt: 0.4}}
    then: REVIEW
    reason: "low vendor trust for a non-trivial amount"
  - id: review-large
    when: {amount: {gte: 100}}
    then: REVIEW
    reason: "amount at or above the review threshold"
  - id: review-negative-roi
    when: {all: [{roi.ratio: {lt: 1}}], amount: {gte: 1}, roi.ratio: {state: measured}}
    then: REVIEW
    reason: "expected value below cost"
  - id: auto-approve-micro
    when: {amount: {lt: 1}, budget.ok: true, risk.score: {lt: 0.35}}
    then: APPROVE
    reason: "micro-transaction inside all envelopes"
  - id: approve-trusted-moderate
    when: {amount: {lt: 25}, budget.ok: true, risk.score: {lt: 0.4}, trust.score: {gte: 0.7}}
    then: APPROVE
    reason: "trusted vendor, moderate amount"
  - id: default-review
    when: {}
    then: REVIEW
    reason: "no rule matched; defaulting to review"
default: REVIEW
