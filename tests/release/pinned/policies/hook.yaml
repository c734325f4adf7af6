# A policy for a coding agent, read by `outlay hook`.
#
#   REJECT   denies the call, and tells the model why
#   REVIEW   asks you, in the agent's own prompt
#   APPROVE  says nothing, so the agent's own permissions apply (with --grant, it allows the call)
#
# Any REJECT rule wins; otherwise the first rule that matches decides. A shell line is split into
# its commands: a REJECT or REVIEW rule needs one of them to match, and an APPROVE rule all of them.
version: 1
name: coding-agent

# To be asked once a session has made many calls:
# envelopes:
#   external:
#     - {name: calls, count: 500, window: 1h, per: run}

rules:
  - id: outlay-files
    when:
      any:
        - resource: {matches: "**/.outlay/**"}
        - resource: {matches: "**/outlay.yaml"}
        # If your project has other files of this name, write the full path of this one.
        - resource: {matches: "**/policy.yaml"}
    then: REJECT
    reason: the agent may not read or change outlay's own files

  - id: outlay-commands
    when:
      any:
        - args.command: outlay
        - args.command: {matches: "outlay *"}
        - args.command: {matches: "* -m outlay*"}
        - args.command: {matches: "* run outlay *"}
        - args.command: {matches: "*OUTLAY_*"}
    then: REJECT
    reason: the agent may not run outlay, which could approve its actions or change its policy

  - id: hook-settings
    when:
      tool: {not_in: [Read, Glob, Grep]}
      resource: {matches: "**/.claude/settings*.json"}
    then: REJECT
    reason: these settings install this hook

  - id: keys
    when:
      any:
        - resource: {matches: "**/.ssh/**"}
        - resource: {matches: "**/.aws/**"}
        - resource: {matches: "**/.gnupg/**"}
        - resource: {matches: "**/.netrc"}
    then: REJECT
    reason: these files hold keys

  - id: unclear-line
    when: {args.command_unclear: {state: measured}}
    then: REVIEW
    reason: what this line would do cannot be told without running it

  - id: outside-project
    when: {args.outside_project: true}
    then: REVIEW
    reason: it touches a file outside the project

  - id: environment-files
    when: {resource: {matches: "**/.env*"}}
    then: REVIEW
    reason: such files often hold secrets

  # What is written here is run later, by git or by the agent's host.
  - id: tool-settings
    when:
      action.risk: {gte: write}
      any:
        - resource: {matches: "**/.git/**"}
        - resource: {matches: "**/.claude/**"}
        - resource: {matches: "**/.mcp.json"}
    then: REVIEW
    reason: it changes what other tools run

  # Commands that only look, unless one of these options makes them write or run something.
  - id: risky-options
    when:
      any:
        - args.command: {matches: "git *--output*"}
        - args.command: {matches: "git *--ext-diff*"}
    then: REVIEW
    reason: this option writes a file or runs a program

  - id: project-files
    when: {tool: {in: [Read, Glob, Grep, LS, Edit, MultiEdit, Write, NotebookEdit]}}
    then: APPROVE

  - id: planning
    when: {tool: {in: [Agent, Task, TodoWrite, TaskCreate, TaskGet, TaskList, TaskUpdate, ToolSearch]}}
    then: APPROVE

  # Add your build and test commands here. One rule must match every command of a line.
  - id: looking-around
    when:
      tool: Bash
      any:
        - args.command: {in: [pwd, ls, wc, head, tail, sort, "true", git status, git diff, git log, git show, git branch]}
        - args.command: {matches: "cd *"}
        - args.command: {matches: "ls *"}
        - args.command: {matches: "cat *"}
        - args.command: {matches: "head *"}
        - args.command: {matches: "tail *"}
        - args.command: {matches: "wc *"}
        - args.command: {matches: "grep *"}
        - args.command: {matches: "git status *"}
        - args.command: {matches: "git diff *"}
        - args.command: {matches: "git log *"}
        - args.command: {matches: "git show *"}
    then: APPROVE

default: REVIEW
