// Runs the `script` of an actions/github-script step with the part of its API that upstream uses.
const { appendFileSync, readFileSync } = require("node:fs");

const env = process.env;
const inputs = JSON.parse(env.INPUT_JSON);
const [owner, repo] = env.GITHUB_REPOSITORY.split("/");

async function createDispatchEvent({ owner, repo, ...body }) {
  const response = await fetch(`${env.GITHUB_API_URL}/repos/${owner}/${repo}/dispatches`, {
    method: "POST",
    headers: { authorization: `Bearer ${inputs["github-token"]}`, "user-agent": "github-script" },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`HTTP ${response.status}: ${await response.text()}`);
  return { status: response.status };
}

function setFailed(message) {
  console.log(`##[error]${message}`);
  process.exitCode = 1;
}

function setOutput(name, value) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  appendFileSync(env.GITHUB_OUTPUT, `${name}<<END_OF_OUTPUT\n${text}\nEND_OF_OUTPUT\n`);
}

// The summary is discarded. Every method is chainable, and without `then` it can be awaited.
const summary = new Proxy({}, { get: (_, name) => (name === "then" ? undefined : () => summary) });
const log = console.log;
const globals = {
  github: { rest: { repos: { createDispatchEvent } } },
  core: { summary, setFailed, setOutput, info: log, notice: log, warning: log, error: log },
  context: {
    repo: { owner, repo },
    sha: env.GITHUB_SHA,
    runId: Number(env.GITHUB_RUN_ID),
    payload: JSON.parse(readFileSync(env.GITHUB_EVENT_PATH, "utf8")),
  },
  require,
};

const AsyncFunction = (async () => {}).constructor;
new AsyncFunction(...Object.keys(globals), inputs.script)(...Object.values(globals)).catch(setFailed);
