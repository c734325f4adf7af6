version: 1
name: with-cedar
envelopes:
  external:
    - {name: daily, limit: 50, window: day, hard: true}
engines:
  - name: cedar
    replaces: policy
    settings:
      policies: |
        @id("buyers-pay")
        permit (principal in Team::"purchasing", action == Action::"pay", resource)
        when { context.amount.lessThanOrEqual(decimal("40.0")) };

        @id("never-initech")
        forbid (principal, action, resource == Counterparty::"initech");
