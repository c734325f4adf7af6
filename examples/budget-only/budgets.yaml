envelopes:
  external:
    - {name: daily, limit: 20, window: 24h}
    - {name: per-vendor, limit: 10, window: 30d, per: counterparty}
