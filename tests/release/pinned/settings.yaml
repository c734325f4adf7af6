server: {listen: "127.0.0.1:0", max_body_bytes: 1048576, max_connections: 800, max_queue: 512, timeout: 30s, idle_timeout: 30s, grace: 25s, log: errors, public_url: "https://outlay.example.com"}
anchors: [../anchor, {to: ../offsite, every: 5m}]
webhooks:
  - {url: "https://ops.example.com/outlay", secret_env: HOOK_SECRET, timeout: 5s}
  - {url: "https://chat.example.com/outlay", format: slack, events: [review.pending]}
advisor: {provider: anthropic, upstream: "https://models.example.com", key_env: MODEL_KEY, model: big, timeout: 5s, max_output_tokens: 300, agent: advisor, share: [counterparty, purpose], json_schema: false}
gateway:
  openai: {upstream: "https://models.example.com/v1", key_env: MODEL_KEY}
  anthropic: {upstream: "https://models.example.com", key_env: MODEL_KEY}
  prices:
    big:
      input: 5
      output: 30
      cached_input: 0.50
      cache_write: 6.25
      cache_write_long: 10
      reasoning: 30
      max_input_tokens: 1000000
      max_output_tokens: 128000
      max_image_tokens: 5000
      above: {272000: {input: 10, output: 45}}
      tiers: {priority: {input: 10, output: 60}}
      multipliers: {fast: 2, us: 1.1}
mcp:
  agent: assistant
  tools: [{match: ["read_*", "list_*"], risk: read}, {match: "*", risk: write, paths: [path, source]}]
hook:
  agent: coder
  tools: [{match: WebSearch, price: 0.01, channel: internal}, {match: mcp__db__run, shell: false}]
