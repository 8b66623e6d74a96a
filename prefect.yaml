# Every deployment, for `reingest serve` and for `prefect deploy --all` alike.
name: reingest

# The workers have reingest installed, so there is no code to pull.
pull: []

definitions:
  pool: &pool
    name: reingest
    job_variables:
      env:
        DO_NOT_TRACK: "1"

deployments:
  - name: on-demand
    description: Recover one lost ingest. It shows its plan and waits for a yes before it writes.
    entrypoint: flows.recover.recover
    # A queue of their own, which the scan gives a limit, so that no scan waits behind them.
    work_pool:
      <<: *pool
      work_queue_name: recoveries

  - name: every-5-minutes
    description: Find the merges whose ingest was lost, and start one recovery for each.
    entrypoint: flows.scan.scan
    work_pool: *pool
    schedules:
      - cron: "*/5 * * * *"
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW

  - name: every-15-minutes
    description: Store each new CollectiveX results commit. Does nothing until a database is set.
    entrypoint: flows.collectivex.collectivex
    work_pool: *pool
    parameters:
      new: true
    schedules:
      - cron: "*/15 * * * *"
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW

  - name: on-demand
    description: Ingest, backfill, prune, delete or restore CollectiveX runs.
    entrypoint: flows.collectivex.collectivex
    work_pool: *pool

  - name: saturdays
    description: Sweep the overview's configs. The schedule does so only if `snapshot_schedule` is on.
    entrypoint: flows.snapshot.snapshot
    work_pool: *pool
    schedules:
      - cron: "0 6 * * 6"
        timezone: UTC
        active: true  # each run reads the setting; unsaid, an earlier `false` would stay

  - name: every-30-minutes
    description: Publish the snapshots whose GPU jobs have ended. It never starts one.
    entrypoint: flows.snapshot.snapshot_follow_up
    work_pool: *pool
    schedules:
      - cron: "*/30 * * * *"
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW

  - name: on-demand
    description: Say what the sweep does with an open PR, and whether its merge would lose the ingest.
    entrypoint: flows.preflight.preflight
    work_pool: *pool

  - name: every-15-minutes
    description: Tell of approved or auto-merging PRs that would lose their ingest. With `post_on_github`, set a status on each PR.
    entrypoint: flows.preflight.preflight_watch
    work_pool: *pool
    schedules:
      - cron: "7-59/15 * * * *"
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW

  - name: on-demand
    description: Show a finished sweep's success rate and coverage, plotted beside the dashboard.
    entrypoint: flows.report.report
    work_pool: *pool

  - name: on-demand
    description: Take a run off the dashboard. After a yes it opens a purge PR, and never merges it.
    entrypoint: flows.withdraw.withdraw
    work_pool: *pool
