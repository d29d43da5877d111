// Start a store with `npm start`, then run `node examples/client.js`.
import { RawJson, Statekeel } from "@statekeel/client";

const url = process.env.STATEKEEL_URL ?? "http://127.0.0.1:8080";
const keel = new Statekeel({ url, token: process.env.STATEKEEL_TOKEN });

const put = await keel.state.put({ key: "demo/a1/run/1", seq: 1, state: { state: { step: "plan" } } });
if (!put.ok) console.log(`Someone else is at seq ${put.latest}.`);

const { state, revision } = await keel.state.get({ key: "demo/a1/run/1" });
console.log(state, revision);

for await (const { key, seq } of keel.state.list.all({ prefix: "demo/a1/" })) console.log(key, seq);

await keel.update("demo/a1/memory/visits", (envelope) => ({ state: (envelope?.state ?? 0) + 1 }));

await keel.state.put({ key: "demo/a1/run/2", seq: 1, state: new RawJson('{"state": 1.0}') });
const exact = await keel.state.get({ key: "demo/a1/run/2" }, { raw: true });
console.log(exact.state.text);
