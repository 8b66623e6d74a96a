"""The retryable tasks that the flows chain, by subject.

A task returns what it found or did. It raises `Halt` when a rule stops the run, and a `Failure`
when the work could not be done. A function without `@task` only calls tasks in order.

A recovery, which `flows/recover.py` runs, goes through these modules:

1. `planning` only reads. It calls `targets` to find the merge, `diagnosis` to find where its
   ingest was lost, `sources` to choose the sweep, and `repairs` to choose and check the route.
2. `recovery_pr` opens the PR, pins the sweep and pushes the changelog entries.
3. `merging` waits for the checks, and merges. The routes without a PR skip 2 and 3, and
   one of them goes through `recovery_workflow` instead.
4. `ingest` waits for the app to store the rows, and looks for them on the dashboard.
5. `audit` says how it went.

docs/glossary.md explains the field's words. The code adds these:

- scope: the changelog entries that a merge added, and so what it should publish.
- trace: how far one merge's ingest got, from its merge run to its app run.
- record: our comment on a PR that holds the approval of a plan.
- named: the source run that a person gave, if any.
"""
