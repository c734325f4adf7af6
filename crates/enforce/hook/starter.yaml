# A policy for a coding agent, read by `outlay hook`.
#
#   REJECT   denies the call, and tells the model why
#   REVIEW   asks you: in the agent's own prompt, or else in `outlay reviews`
#   APPROVE  says nothing, so the agent's own permissions apply (with --grant, it allows the call)
#
# Any REJECT rule wins; otherwise the first rule that matches decides. A shell line is split into
# its commands: a REJECT or REVIEW rule needs one of them to match, and an APPROVE rule all of them.
version: 1
name: coding-agent

envelopes:
  # For model calls that go through the gateway (`outlay serve`).
  internal:
    - {name: models, limit: 20, window: day}
  external:
    # For tools that you give a price in outlay.yaml.
    - {name: paid-tools, limit: 20, window: day}
    # To be asked once a session has made many tool calls:
    # - {name: calls, count: 500, window: 1h, per: run}

rules:
  - id: model-calls
    when: {channel: internal, resource: {matches: "llm:**"}}
    then: APPROVE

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
      action.risk: {ne: read}
      any:
        - resource: {matches: "**/.claude/settings*.json"}
        - resource: {matches: "**/.codex/hooks.json"}
        - resource: {matches: "**/.codex/config.toml"}
        - resource: {matches: "**/.gemini/settings.json"}
        - resource: {matches: "**/.copilot/hooks/**"}
        - resource: {matches: "**/.github/hooks/**"}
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
    when:
      any:
        - resource: {matches: "**/.env*"}
        - resource: {matches: "**/*.env"}
        - resource: {matches: "**/*.pem"}
        - resource: {matches: "**/*.key"}
        - resource: {matches: "**/id_rsa*"}
        - resource: {matches: "**/id_ed25519*"}
        - resource: {matches: "**/.npmrc"}
        - resource: {matches: "**/.pypirc"}
        - resource: {matches: "**/.git-credentials"}
        - resource: {matches: "**/credentials.json"}
      not: {resource: {matches: "**/.env.example"}}
    then: REVIEW
    reason: such files often hold secrets

  # What is written here is run later, by git or by the agent's host.
  - id: tool-settings
    when:
      action.risk: {ne: read}
      any:
        - resource: {matches: "**/.git/**"}
        - resource: {matches: "**/.husky/**"}
        - resource: {matches: "**/.githooks/**"}
        - resource: {matches: "**/.pre-commit-config.yaml"}
        - resource: {matches: "**/.claude/**"}
        - resource: {matches: "**/.codex/**"}
        - resource: {matches: "**/.gemini/**"}
        - resource: {matches: "**/.github/copilot/**"}
        - resource: {matches: "**/.mcp.json"}
    then: REVIEW
    reason: it changes what other tools run

  # Such as `find -delete`, `sort -o`, `git -c` and `echo $SECRET`.
  - id: risky-options
    when: {args.command_does_more: {state: measured}}
    then: REVIEW
    reason: with these arguments the command could write a file, run a program or show a secret

  # The hosts' own tools for files. A patch that deletes a file is `destructive`.
  - id: project-files
    when: {action.risk: {lte: write}}
    then: APPROVE

  - id: planning
    when:
      tool:
        in: [
          # Claude Code
          Agent, Task, Skill, ToolSearch, StructuredOutput, AskUserQuestion, EnterPlanMode, ExitPlanMode,
          TodoWrite, TaskCreate, TaskGet, TaskList, TaskUpdate, TaskOutput, TaskStop, BashOutput, KillShell,
          ListAgents, ReportFindings, LSP,
          # Codex
          update_plan, request_user_input, tool_search, spawn_agent, wait_agent, list_agents,
          # Gemini CLI and Copilot CLI
          write_todos, ask_user, enter_plan_mode, exit_plan_mode, update_topic, complete_task, task,
          report_intent, update_todo,
        ]
    then: APPROVE

  # Add your build and test commands here. One rule must match every command of a line.
  - id: everyday-commands
    when:
      tool: {in: [Bash, bash, run_shell_command]}
      any:
        # Looking around
        - args.command: {in: [pwd, ls, wc, cat, head, tail, sort, uniq, nl, tree, du, echo, date, whoami, "true"]}
        - args.command: {matches: "cd *"}
        - args.command: {matches: "ls *"}
        - args.command: {matches: "cat *"}
        - args.command: {matches: "head *"}
        - args.command: {matches: "tail *"}
        - args.command: {matches: "wc *"}
        - args.command: {matches: "grep *"}
        - args.command: {matches: "egrep *"}
        - args.command: {matches: "fgrep *"}
        - args.command: {matches: "rg *"}
        - args.command: {matches: "find *"}
        - args.command: {matches: "tree *"}
        - args.command: {matches: "sort *"}
        - args.command: {matches: "uniq *"}
        - args.command: {matches: "cut *"}
        - args.command: {matches: "tr *"}
        - args.command: {matches: "nl *"}
        - args.command: {matches: "diff *"}
        - args.command: {matches: "cmp *"}
        - args.command: {matches: "comm *"}
        - args.command: {matches: "column *"}
        - args.command: {matches: "stat *"}
        - args.command: {matches: "file *"}
        - args.command: {matches: "du *"}
        - args.command: {matches: "basename *"}
        - args.command: {matches: "dirname *"}
        - args.command: {matches: "realpath *"}
        - args.command: {matches: "readlink *"}
        - args.command: {matches: "which *"}
        - args.command: {matches: "type *"}
        - args.command: {matches: "echo *"}
        - args.command: {matches: "jq *"}
        - args.command: {matches: "sed *"}
        - args.command: {matches: "sha256sum *"}
        - args.command: {matches: "md5sum *"}
        - args.command: {matches: "test *"}
        # Reading the repository
        - args.command:
            in: [
              git status, git diff, git log, git show, git ls-files, git branch, git branch -a, git branch -r,
              git branch -v, git branch -vv, git branch --show-current, git tag, git remote, git remote -v,
              git stash list, git worktree list, git reflog,
            ]
        - args.command: {matches: "git status *"}
        - args.command: {matches: "git diff *"}
        - args.command: {matches: "git log *"}
        - args.command: {matches: "git show *"}
        - args.command: {matches: "git blame *"}
        - args.command: {matches: "git grep *"}
        - args.command: {matches: "git ls-files *"}
        - args.command: {matches: "git ls-tree *"}
        - args.command: {matches: "git rev-parse *"}
        - args.command: {matches: "git rev-list *"}
        - args.command: {matches: "git describe *"}
        - args.command: {matches: "git shortlog *"}
        - args.command: {matches: "git merge-base *"}
        - args.command: {matches: "git cat-file *"}
        # The same commands are matched again without these options.
        - args.command: {matches: "git --no-pager *"}
        - args.command: {matches: "git -C *"}
        # Editing the project
        - args.command: {matches: "mkdir *"}
        - args.command: {matches: "touch *"}
        - args.command: {matches: "cp *"}
        - args.command: {matches: "mv *"}
        - args.command: {matches: "tee *"}
        - args.command: {matches: "> *"}
        - args.command: {matches: "git add *"}
        - args.command: {matches: "git commit *"}
        - args.command: {matches: "git mv *"}
        - args.command: {matches: "git checkout -b *"}
    then: APPROVE

default: REVIEW
