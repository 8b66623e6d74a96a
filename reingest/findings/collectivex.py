"""Findings of the CollectiveX ingest. C1 to C23 are the dashboard's own rules."""

from reingest.findings import stop, waivable_stop, warn

FILE_TOO_LARGE = stop(
    "file-too-large",
    "A file is over 4 MiB (C1).",
    "Leave raw samples out of the file.",
    message="is larger than 4 MiB (C1)",
)
RESULTS_TOO_LARGE = stop(
    "results-too-large",
    "The files together are over 256 MiB; none is read (C2).",
    "Remove old results.",
    message="holds more than 256 MiB of JSON (C2)",
)
CASES_MISSING = stop(
    "cases-missing",
    "There is no `cases.json` (C3).",
    "Generate cases.json again.",
    message="is missing (C3)",
)
NOT_JSON = stop(
    "not-json",
    "A file is not strict JSON in UTF-8, or nests over 64 deep. A BOM is fine (C4).",
    "Repair the file, or write it again.",
    message="is not strict JSON in UTF-8 (C4)",
)
CASES_MALFORMED = stop(
    "cases-malformed",
    "`cases.json` has no positive integer `version`, or no `requested_cases` array (C5).",
    "Generate cases.json again.",
    message="is no versioned list of requested cases (C5)",
)
MISPLACED_FILE = stop(
    "misplaced-file",
    "A result document is not exactly one directory down, so the app would skip it (C6).",
    "Move or remove the file.",
    message="is not at <sku>/<case_id>.json (C6)",
)
UNKNOWN_DOCUMENT = stop(
    "unknown-document",
    "A file is neither a case's attempt nor a swap result (C7).",
    "Remove the file.",
    message="is no case attempt and no swap result (C7)",
)
MISNAMED_FILE = stop(
    "misnamed-file",
    "The path disagrees with the file's sku or case id (C8).",
    "Move it to <sku>/<case_id>.json.",
    message="is not named for its own sku and case id (C8)",
)
CASE_NOT_REQUESTED = stop(
    "case-not-requested",
    "`cases.json` has no such runnable case (C9).",
    "Remove the file, or generate cases.json again.",
    message="answers no runnable case of cases.json (C9)",
)
BAD_SOURCE_SHA = stop(
    "bad-source-sha",
    "`source_sha` is not a full commit id in lower case (C10).",
    "Run the case again, and commit the file as the benchmark writes it.",
    message="does not name the commit of its benchmark code (C10)",
)
DIRTY_SOURCE = stop(
    "dirty-source",
    "`source_dirty` is anything but `false` (C11).",
    "Commit the benchmark code, and run the case again.",
    message="was not measured on a clean checkout (C11)",
)
VERSION_MISMATCH = stop(
    "version-mismatch",
    "An attempt's `version` is not that of `cases.json` (C12).",
    "Run the case again, and commit the file as the benchmark writes it.",
    message="has another version than cases.json (C12)",
)
IP_ADDRESS = stop(
    "ip-address",
    "A string looks like an IPv4 address, as the version `1.2.3.4` does (C13).",
    "Remove it from the file: the dashboard is public.",
    message="holds text that looks like an IP address (C13)",
)
HOST_KEY = stop(
    "host-key",
    "A key is `host`, `hosts`, `hostname`, `nodelist`, `slurm_nodelist` or `master_addr`, in any "
    "case (C14).",
    "Remove it from the file: the dashboard is public.",
    message="has a key that names a host (C14)",
)
BAD_CASE_ENTRY = stop(
    "bad-case-entry",
    "An entry's `case`, `ladder` or `reason` has the wrong type (C15).",
    "Generate cases.json again.",
    message="has an entry that the dashboard cannot read (C15)",
)
BAD_ATTEMPT = stop(
    "bad-attempt",
    "An attempt lacks its rows or its vendor (C16).",
    "Run the case again, and commit the file as the benchmark writes it.",
    message="lacks its rows or its vendor (C16)",
)
BAD_OUTCOME = stop(
    "bad-outcome",
    "`outcome` is missing, or its first reason is no string (C17).",
    "Run the case again, and commit the file as the benchmark writes it.",
    message="has an outcome that the dashboard cannot read (C17)",
)
BAD_MEASUREMENT = stop(
    "bad-measurement",
    "A success lacks its case or implementation, or a row its components or byte counts (C18).",
    "Run the case again, and commit the file as the benchmark writes it.",
    message="is a success that the dashboard cannot chart (C18)",
)
BAD_SWAP_METHOD = stop(
    "bad-swap-method",
    "A swap result has the wrong operation, timing, iterations or warm-up, or no rows (C19).",
    "Run the case again, and commit the file as the benchmark writes it.",
    message="was not measured as a swap result must be (C19)",
)
BAD_SWAP_RUNTIME = stop(
    "bad-swap-runtime",
    "A swap result does not name its software, or its case is not a swap case (C20).",
    "Run the case again, and commit the file as the benchmark writes it.",
    message="lacks its runtime, or answers no swap case (C20)",
)
BAD_SWAP_ROW = stop(
    "bad-swap-row",
    "A swap row has the wrong direction, layout, sizes or seed, or its copy was incorrect (C21).",
    "Run the case again, and commit the file as the benchmark writes it.",
    message="has a malformed or incorrect swap row (C21)",
)
BAD_SWAP_LATENCY = stop(
    "bad-swap-latency",
    "A swap row's percentiles are not positive and in order, or it has not one sample for each "
    "iteration (C22).",
    "Run the case again, and commit the file as the benchmark writes it.",
    message="has an impossible latency (C22)",
)
REPEATED_SWAP_ROW = stop(
    "repeated-swap-row",
    "A pool measures one point twice, in one file or two (C23).",
    "Keep one measurement of each point.",
    message="measures a swap point twice, or one that another file has (C23)",
)
UNSTORABLE_VALUE = stop(
    "unstorable-value",
    "A file holds a NUL, half a surrogate pair, or a number that overflows.",
    "Remove that value.",
    message="holds a value that PostgreSQL cannot store",
)
HIDES_UPLOAD = waivable_stop(
    "hides-upload",
    "The dashboard would show a run from git in place of an uploaded run, and a result of the "
    "upload is missing from it, or differs without being newer by `generated_at`.",
    "Commit those results too. If they are obsolete, accept this; the upload stays stored.",
)
DELETED_RUN = waivable_stop(
    "deleted-run",
    "This commit's run was deleted on purpose.",
    "Leave it, or accept this to publish it again.",
)
UPLOADED_RUN = waivable_stop(
    "uploaded-run",
    "The run to delete is an upload.",
    "Check the id. If it is right, accept this, and keep the archive.",
)
RUN_ID_CONFLICT = stop(
    "run-id-conflict",
    "Another commit or an upload has the run's id. An upload keeps its id, so `--new` does not "
    "try again. Once there is a later results commit, this only warns.",
    "If history was rewritten, run `reingest collectivex --backfill --prune`.",
)
RUN_ID_OUT_OF_RANGE = stop(
    "run-id-out-of-range",
    "The commit is dated past the year 2286, so it gets no run id.",
    "Correct the committer's clock, and commit a change to the results.",
)
NO_DISPATCH_LISTENER = waivable_stop(
    "no-dispatch-listener",
    "The event that `--dispatch` sends does not start the app's `ingest-collectivex.yml`. With no "
    "commit to send, this only warns.",
    "Write to the database directly: `reingest collectivex`.",
)
NOTHING_TO_KEEP = stop(
    "nothing-to-keep",
    "`--prune` would remove every run that came from git.",
    "Check the settings repo and base_branch. To remove a run regardless, use `reingest "
    "collectivex --delete-run ID`.",
)
RUN_CHANGED = stop(
    "run-changed",
    "A run that was listed for removal changed before the answer came.",
    "Run this again for a fresh list.",
)
REMOVAL_DECLINED = stop(
    "removal-declined",
    "A person was shown the runs to remove, and said no.",
    "Run it again if you change your mind.",
    message="Nothing was removed.",
)
PURGE_FAILED = stop(
    "purge-failed",
    "The rows are written, but the dashboard still serves its cached replies.",
    "Check the setting dashboard_url, and store the right purge secret with `reingest setup`. The"
    " next run tries again.",
)
INGEST_FAILED = stop(
    "ingest-failed",
    "The database or GitHub failed.",
    "Run it again: each run is stored whole or not at all.",
)
REMOVAL_UNCONFIRMED = warn(
    "removal-unconfirmed",
    "Removing runs needs a person's yes, and nobody could be asked.",
    "Run this in a terminal, or pass --yes.",
    message="Nothing is removed until a person agrees to the list.",
)
FUTURE_COMMIT_DATE = warn(
    "future-commit-date",
    "The commit is dated in the future. Later runs get ids that lie ahead of their time, but stay"
    " in order.",
    "Correct the committer's clock.",
)
NOT_LATEST = warn(
    "not-latest",
    "The dashboard opens with an upload or an older run.",
    "If that run is wrong, remove it with `reingest collectivex --delete-run ID`.",
)
CACHE_NOT_PURGED = warn(
    "cache-not-purged",
    "No purge secret is set.",
    "Store the secret with `reingest setup`.",
    message="No purge secret is set, so the dashboard may show the old results for up to a day.",
)
RUN_ID_TAKEN = warn(
    "run-id-taken",
    "A run of the archive was left out, as its id is in use.",
    "To replace the stored run with the archive's, first run `reingest collectivex --delete-run "
    "ID`.",
)
NO_SUCH_RUN = warn(
    "no-such-run", "No stored run has the id that `--delete-run` names.", "Check the id."
)
NO_RESULTS_COMMITS = warn(
    "no-results-commits",
    "`--backfill` finds no commit of `main` that touches the results directory.",
    "Check the settings repo and base_branch.",
)
