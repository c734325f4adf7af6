# The figures and conditions by which tesoro 0.1.3 decides when it is given no pack.
version: 1
config:
  treasury:
    actions_per_day: 500
    actions_per_month: 10000
    earned_authority:
      - {settled_at_least: 10, per_tx_multiplier: 1.5}
      - {settled_at_least: 50, per_tx_multiplier: 2}
      - {settled_at_least: 200, per_tx_multiplier: 3}
  treasury_internal:
    {balance_usd: 0.25, emergency_reserve_usd: 0.01, per_transaction_usd: 0.04, daily_usd: 0.15, monthly_usd: 0.25,
     per_vendor_30d_usd: 0.25, per_resource_30d_usd: 0.2, velocity_60s: 3, velocity_1h: 30,
     actions_per_day: 60, actions_per_month: 500, earned_authority: []}
  roi:
    expected_value_usd:
      {/market/snapshot: 0.02, /market/signal: 0.05, /market/ohlcv/AAPL: 0.01, /market/ohlcv/BTC-USD: 0.01,
       /market/ohlcv/ETH-USD: 0.01, /market/ohlcv/TSLA: 0.01, /market/ohlcv/USDC-USD: 0.01}
rules:
  - {id: deny-over-balance, priority: 1, then: REJECT, when: {budget.binding: balance}}
  - {id: internal-approve-within-budget, priority: 2, then: APPROVE, when: {channel: internal, budget.ok: true}}
  - {id: internal-reject-over-budget, priority: 3, then: REJECT, when: {channel: internal, budget.ok: false}}
  - {id: review-budget-exhausted, priority: 4, then: REVIEW, when: {budget.ok: false}}
  - {id: escalate-high-risk, priority: 5, then: ESCALATE, when: {risk.score: {gte: 0.6}}}
  - {id: review-untrusted-vendor-nontrivial, priority: 6, then: REVIEW, when: {trust.score: {lt: 0.4}, amount_usd: {gte: 1}}}
  - {id: review-large, priority: 7, then: REVIEW, when: {amount_usd: {gte: 100}}}
  - {id: review-negative-roi, priority: 8, then: REVIEW, when: {roi.known: true, roi.ratio: {lt: 1}, amount_usd: {gte: 1}}}
  - {id: auto-approve-micro, priority: 9, then: APPROVE, when: {amount_usd: {lt: 1}, risk.score: {lt: 0.35}, budget.ok: true}}
  - id: approve-trusted-moderate
    then: APPROVE
    when: {amount_usd: {lt: 25}, trust.score: {gte: 0.7}, risk.score: {lt: 0.4}, budget.ok: true}
  - {id: default-review, priority: 999, then: REVIEW}
