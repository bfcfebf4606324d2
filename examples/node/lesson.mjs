// Takes a skills course with a client made from the .proto files alone. Apply the course, then:
//
//   npm install
//   node lesson.mjs fractions ada
//
// It reads the variables that the `tutelage` command does: TUTELAGE_POLICY_ADDRESS or
// TUTELAGE_ADDRESS, TUTELAGE_API_KEY, TUTELAGE_TLS and TUTELAGE_TLS_{CA,CERT,KEY,SERVER_NAME}.

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const PROTO = fileURLToPath(new URL("../../proto", import.meta.url));
const DEADLINE_MS = 10_000;

// Every call may be retried, because the server records an event id only once.
const SERVICE_CONFIG = {
  loadBalancingConfig: [{ round_robin: {} }],
  methodConfig: [
    {
      name: [{ service: "tutelage.v1.PolicyService" }],
      retryPolicy: {
        maxAttempts: 5,
        initialBackoff: "0.1s",
        maxBackoff: "2s",
        backoffMultiplier: 2,
        retryableStatusCodes: ["UNAVAILABLE", "CANCELLED"],
      },
    },
  ],
};

const setting = (name) => process.env[`TUTELAGE_${name}`] || undefined;

function credentials() {
  const paths = ["TLS_CA", "TLS_KEY", "TLS_CERT"].map(setting);
  const asked = /^(1|t|true|y|yes|on)$/i.test(setting("TLS")) || setting("TLS_SERVER_NAME");
  if (!asked && !paths.some(Boolean)) return grpc.credentials.createInsecure();
  return grpc.credentials.createSsl(...paths.map((path) => path && readFileSync(path)));
}

/** Returns a function that calls a method of PolicyService. */
function connect() {
  const options = { includeDirs: [PROTO], enums: String, oneofs: true };
  const api = grpc.loadPackageDefinition(loadSync("tutelage/v1/policy.proto", options));
  const address = setting("POLICY_ADDRESS") ?? setting("ADDRESS") ?? "127.0.0.1:50051";
  const serverName = setting("TLS_SERVER_NAME");
  const client = new api.tutelage.v1.PolicyService(address, credentials(), {
    "grpc.service_config": JSON.stringify(SERVICE_CONFIG),
    "grpc.keepalive_time_ms": 1000, // with the next, this leaves a frozen replica within 3 s
    "grpc.keepalive_timeout_ms": 2000,
    ...(serverName && { "grpc.ssl_target_name_override": serverName }),
  });
  const metadata = new grpc.Metadata();
  if (setting("API_KEY")) metadata.set("authorization", `Bearer ${setting("API_KEY").trim()}`);
  return (method, request) =>
    promisify(client[method]).call(client, request, metadata, { deadline: Date.now() + DEADLINE_MS });
}

/** Stands in for the platform, which would show the item and mark the answer. */
function mark(practice, triedSkills) {
  const score = triedSkills.has(practice.skillId) ? 1 : 0; // wrong once for each skill
  triedSkills.add(practice.skillId);
  return score;
}

async function take(call, courseId, learnerId) {
  const triedSkills = new Set();
  let { decision } = await call("NextAction", { courseId, learnerId });
  while (decision.action.kind === "practice") {
    const { practice } = decision.action;
    const itemId = practice.item.id;
    const event = { id: randomUUID(), decisionId: decision.id };
    if (practice.instruction) event.view = { itemId };
    else event.answer = { itemId, score: mark(practice, triedSkills) };
    console.log(`${itemId}\t${event.answer?.score ?? "viewed"}\t${practice.item.payload ?? ""}`);
    ({ decision } = await call("Step", { courseId, learnerId, event }));
  }
  if (decision.action.kind !== "stop") throw new Error(`${courseId} is not a skills course`);
  console.log(`${decision.action.stop.cause}: ${decision.action.reason}`);
}

const [course = "fractions", learner = "me"] = process.argv.slice(2);
try {
  await take(connect(), course, learner);
} catch (error) {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
}
