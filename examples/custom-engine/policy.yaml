version: 1
name: watchful
rules:
  - id: no-secrets
    when: {resource: {matches: "/etc/**"}}
    then: REJECT
  - id: keeps-trying
    when: {refusals.last_hour: {gte: 3}}
    then: ESCALATE
  - id: the-rest
    when: {}
    then: APPROVE
