# How outlay runs in this directory. What agents may do is in policy.yaml.
# Nothing here is needed to start: the ledger is a SQLite file in .outlay/.
version: 1

# Each section is optional, and has its page in the manual.
#
#   apply      `manual`, if an edit of policy.yaml should wait for `outlay apply`
#   store      where the ledger is kept: SQLite, or PostgreSQL for several machines
#   server     the HTTP API and the dashboard (outlay serve)
#   gateway    metering of calls to model providers
#   advisor    a model that gives a second opinion, and can only tighten
#   anchors    where checkpoints of the journal are published (outlay anchor)
#   retention  when arguments and notes are erased, and where the archive is
#   mcp        prices, targets and risk of MCP tools (outlay mcp)
#   hook       how a coding agent's tool calls become actions (outlay hook)
#   webhooks   who is told of reviews and alerts

# To meter model calls, take the `#` off these lines, and run `outlay serve`. Prices are built in.
# gateway:
#   hold: fit
#   providers:
#     anthropic: {key_env: ANTHROPIC_API_KEY}
#     openai: {key_env: OPENAI_API_KEY}
