version: 1
name: invoices
engines:
  - {name: duplicate-invoice, settings: {argument: invoice, window: 90d}}
rules:
  - {id: pay, when: {tool: pay}, then: APPROVE}
