about: Another spelling of a path, a URL or an address meets the same rule, list and bucket.
policy:
  version: 1
  name: spellings
  sanctions: {counterparties: [Bad Co, "0xAbCdEf0123456789aBcDeF0123456789AbCdEf01"]}
  envelopes: {external: [{name: per-thing, limit: 1, window: day, per: resource, match: {resource: "https://**"}}]}
  rules:
    - {id: no-secrets, when: {resource: {matches: "/etc/**"}}, then: REJECT}
    - {id: public, when: {resource: {matches: "/public/**"}}, then: APPROVE}
    - {id: shop, when: {resource: {matches: "https://shop.example/**"}}, then: APPROVE}
steps:
  - {authorize: {resource: /public/../etc/shadow}, expect: {rule: no-secrets}}
  - {authorize: {resource: //etc/./shadow/}, expect: {rule: no-secrets}}
  - {authorize: {resource: /../../etc/shadow}, expect: {rule: no-secrets}}
  - {authorize: {resource: /public/a, targets: [{kind: name, value: /etc/shadow}]}, expect: {rule: no-secrets}}
  - {authorize: {resource: /public/../home/key}, expect: {verdict: REVIEW}}
  - {authorize: {resource: "https://shop.example@other.example/a"}, expect: {verdict: REVIEW}}
  - {authorize: {resource: "https://shop.example.other.example/a"}, expect: {verdict: REVIEW}}

  - {authorize: {amount: "1", resource: "https://shop.example/a"}, expect: {proceed: true}}
  - {authorize: {amount: "1", resource: "HTTPS://Shop.Example:443//b/../%61"}, expect: {binding: per-thing}}

  - {authorize: {resource: /public/a, counterparty: "  BAD CO\t"}, expect: {control: sanctions}}
  - {authorize: {resource: /public/a, counterparty: "bad co\u200b"}, expect: {control: sanctions}}
  - {authorize: {resource: /public/a, counterparty: "0XABCDEF0123456789ABCDEF0123456789ABCDEF01"}, expect: {control: sanctions}}
  - {authorize: {resource: "0xabcdef0123456789abcdef0123456789abcdef01"}, expect: {control: sanctions}}
