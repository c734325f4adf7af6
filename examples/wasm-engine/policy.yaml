version: 1
name: office
engines:
  - {module: office_hours.wasm, settings: {open: 9, close: 17}}
rules:
  - {id: anything, when: {}, then: APPROVE}
