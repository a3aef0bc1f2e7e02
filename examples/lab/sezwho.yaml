# An agent that keeps two GPUs busy. A short wake looks at the training jobs every
# ten minutes, and asks for a long session when there is other work to do.

agents:
  researcher:
    program: claude
    workspace: .
    grants: [add, job, reply, publish, launch]
    publish: {remote: origin, branch: research}

schedules:
  watch:
    every: 10m
    # A look at the jobs is worth nothing late, and the next is never far off.
    missed: skip
    agent: researcher
    timeout: 30m
    prompt: |
      Run sezwho job --markdown, and put its block at the top of notes/now.md. Answer what is in the inbox.
      If a GPU is idle, or there is work to do while they are busy, run sezwho follow-up and exit.
    follow_up:
      timeout: 4h
      prompt: |
        Do the next experiment in notes/ideas.md. Start a training run with sezwho gate launch NAME, and register it at once:
        sezwho job add NAME --host box --dir runs/NAME --tmux NAME --gpu 0 --metrics metrics.jsonl, with --steps and --anchor.
        Run sezwho job every half hour. At the end, run sezwho tidy notes/now.md --keep 3, then sezwho publish.

# Each run gets its own copy of the code, so that later edits cannot change a job that is going.
commands:
  launch:
    sends: train
    run: >-
      [[ $1 =~ ^[a-z0-9][a-z0-9-]*$ ]] && ssh box mkdir "runs/$1" && rsync -a "$SEZWHO_SENDS/" "box:runs/$1" &&
      ssh box "cd runs/$1 && tmux new -d -s $1 python train.py"

job_dirs: ["box:runs"]

# sezwho hooks install git runs the default tier before each commit of code.
checks:
  tests: pytest -m "not gpu"
  gpu: {run: pytest -m gpu, tier: gpu}
unchecked_paths: ["notes/**", "**/*.md"]

inboxes:
  chat:
    source: discord
    token: $DISCORD_TOKEN
    channel: "112233445566778899"
    senders: ["998877665544332211"]
    sla: 1h

alarms:
  channels:
    chat: $DISCORD_WEBHOOK

heartbeat: $HEARTBEAT_URL
