# Claude Code's built-in tools. Apply this with `toolcontrol policy apply FILE`.
# A tool that is not defined here is denied. The schemas name only what rules and approvers need.
version: 1
sources:
  claude-code:
    definitions:
      - name: Read
        description: Read a file.
        inputSchema:
          type: object
          properties:
            file_path: {type: string}
            offset: {type: number}
            limit: {type: number}
          required: [file_path]
      - name: Glob
        description: Find files by name.
        inputSchema:
          type: object
          properties:
            pattern: {type: string}
            path: {type: string}
          required: [pattern]
      - name: Grep
        description: Search the text of files.
        inputSchema:
          type: object
          properties:
            pattern: {type: string}
            path: {type: string}
            glob: {type: string}
          required: [pattern]
      - name: Write
        description: Create or overwrite a file.
        inputSchema:
          type: object
          properties:
            file_path: {type: string}
            content: {type: string}
          required: [file_path, content]
      - name: Edit
        description: Replace text in a file.
        inputSchema:
          type: object
          properties:
            file_path: {type: string}
            old_string: {type: string}
            new_string: {type: string}
            replace_all: {type: boolean}
          required: [file_path, old_string, new_string]
      - name: NotebookEdit
        description: Change a cell of a notebook.
        inputSchema:
          type: object
          properties:
            notebook_path: {type: string}
            new_source: {type: string}
            cell_id: {type: string}
          required: [notebook_path]
      - name: Bash
        description: Run a shell command.
        inputSchema:
          type: object
          properties:
            command: {type: string}
            description: {type: string}
            dangerouslyDisableSandbox: {type: boolean}
          required: [command]
      - name: WebFetch
        description: Fetch a web page. Its address can carry data out.
        inputSchema:
          type: object
          properties:
            url: {type: string}
            prompt: {type: string}
          required: [url]
      - name: WebSearch
        description: Search the web.
        inputSchema:
          type: object
          properties:
            query: {type: string}
          required: [query]
      - {name: Agent, description: "Start a subagent, whose calls pass this hook too.", inputSchema: {type: object}}
      - {name: Skill, description: "Load a skill.", inputSchema: {type: object}}
      - {name: ToolSearch, description: "Load the definitions of tools.", inputSchema: {type: object}}
      - {name: AskUserQuestion, description: "Ask the user a question.", inputSchema: {type: object}}
      - {name: EnterPlanMode, description: "Start planning.", inputSchema: {type: object}}
      - {name: ExitPlanMode, description: "Present a plan.", inputSchema: {type: object}}
      - {name: TodoWrite, description: "Update the session's to-do list.", inputSchema: {type: object}}
      - {name: TaskCreate, description: "Add to the session's task list.", inputSchema: {type: object}}
      - {name: TaskUpdate, description: "Change a task on the list.", inputSchema: {type: object}}
      - {name: TaskGet, description: "Read a task on the list.", inputSchema: {type: object}}
      - {name: TaskList, description: "Read the task list.", inputSchema: {type: object}}
      - {name: TaskStop, description: "Stop a background task.", inputSchema: {type: object}}
      - {name: Monitor, description: "Run a command in the background and watch its output.", inputSchema: {type: object}}
      - {name: PowerShell, description: "Run a PowerShell command.", inputSchema: {type: object}}
      - {name: EnterWorktree, description: "Create or enter a git worktree.", inputSchema: {type: object}}
      - {name: ExitWorktree, description: "Leave a git worktree, and perhaps remove it.", inputSchema: {type: object}}
      - {name: CronCreate, description: "Schedule a prompt.", inputSchema: {type: object}}
      - {name: CronList, description: "List scheduled prompts.", inputSchema: {type: object}}
      - {name: CronDelete, description: "Remove a scheduled prompt.", inputSchema: {type: object}}
    tools:
      Read: {actions: [read]}
      Glob: {actions: [read]}
      Grep: {actions: [read]}
      Write: {actions: [write]}
      Edit: {actions: [write]}
      NotebookEdit: {actions: [write]}
      Bash: {actions: [read, write, send, delete]}
      WebFetch: {actions: [send]}
      WebSearch: {actions: [read]}
      Agent: {actions: [read]}
      Skill: {actions: [read]}
      ToolSearch: {actions: [read]}
      AskUserQuestion: {actions: [read]}
      EnterPlanMode: {actions: [read]}
      ExitPlanMode: {actions: [read]}
      TodoWrite: {actions: [write]}
      TaskCreate: {actions: [write]}
      TaskUpdate: {actions: [write]}
      TaskGet: {actions: [read]}
      TaskList: {actions: [read]}
      TaskStop: {actions: [write]}
      Monitor: {actions: [read, write, send, delete]}
      PowerShell: {actions: [read, write, send, delete]}
      EnterWorktree: {actions: [write]}
      ExitWorktree: {actions: [write, delete]}
      CronCreate: {actions: [write]}
      CronList: {actions: [read]}
      CronDelete: {actions: [delete]}
approvers:
  claude-code-approvers:
    members: $approvers
agents:
  claude-code:
    description: Works in one project, and asks before anything else.
    approvers: claude-code-approvers
    permissions:
      - {source: claude-code, read: allow, write: ask, send: ask, delete: ask}
      - {source: claude-code, tool: [TodoWrite, TaskCreate, TaskUpdate, TaskStop], write: allow}
      - source: claude-code
        tool: Read
        rules:
          - {argument: file_path, under: $project, otherwise: ask}
          - &no-secrets {argument: file_path, not_matches: '(?is).*[/\\]\.env(\..*)?', otherwise: ask}
      - source: claude-code
        tool: Grep
        rules:
          # Without a path, a search starts in the current folder.
          - &in-project {context: cwd, under: $project, otherwise: ask}
          - &path-in-project {argument: path, under: $project, optional: true, otherwise: ask}
          - {argument: [path, glob], not_matches: '(?is).*\.env.*', optional: true, otherwise: ask}
      - source: claude-code
        tool: Glob
        rules:
          - *in-project
          - *path-in-project
          - {argument: pattern, not_matches: '(?s)(.*[{,])?([/\\~]|[A-Za-z]:).*|.*\.\..*', otherwise: ask}
      - source: claude-code
        tool: [Write, Edit]
        write: allow
        rules:
          - {argument: file_path, under: $project, otherwise: ask}
          # Files in these places can switch the hook off, or run commands.
          - {argument: file_path, not_under: $protected, otherwise: ask}
          - *no-secrets
      - source: claude-code
        tool: NotebookEdit
        write: allow
        rules:
          - {argument: notebook_path, under: $project, otherwise: ask}
          - {argument: notebook_path, not_under: $protected, otherwise: ask}
      - source: claude-code
        tool: Bash
        all: allow
        rules:
          # An entry allows any options after it. `git diff --output` writes a file, and a test runner runs any code.
          - {argument: command, commands: [pwd, ls, git status], otherwise: ask}
          - {argument: dangerouslyDisableSandbox, one_of: [false], optional: true, otherwise: ask}
          - *in-project
